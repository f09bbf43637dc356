package detect

import "edgecep/detect/expr"

// Output is the work that an Engine has for its caller.
type Output struct {
	Alerts  []*Alert
	Alarms  []AlarmChange
	Notices []Notice
}

// AlarmChange says that an alarm was raised or ended, whether or not its alert was held back.
type AlarmChange struct {
	Raised bool
	// Alert is the one that raised the alarm.
	Alert *Alert
}

// Severity ranks alerts; higher is more urgent.
type Severity uint8

// The severities.
const (
	Info Severity = iota
	Warning
	Critical
)

func (s Severity) String() string { return [...]string{"info", "warning", "critical"}[s] }

// Kind says what an Alert reports.
type Kind string

// The kinds of Alert.
const (
	KindAlert    Kind = "alert"
	KindTimeout  Kind = "timeout"
	KindResolved Kind = "resolved"
	KindReminder Kind = "reminder"
	KindDigest   Kind = "digest"
)

// Alert is one thing to publish. It is not changed once handed out.
type Alert struct {
	ID       string
	Gateway  string
	Rule     string
	Key      string
	Kind     Kind
	Severity Severity
	Time     Micros
	Message  string
	// Topic is where the alert is published; it is not part of the JSON.
	Topic string
	// Resolves and Reminds hold the id of the alert that raised the alarm.
	Resolves, Reminds    string
	Suppressed           int
	Approximate, Assumed bool
	Steps                []StepReadings
	// Values holds a window's aggregates, under the text that the rule writes them with.
	Values []NamedValue
	// Counts holds a digest's alerts by key; OtherKeys counts those of the keys that did not fit.
	Counts    []NamedValue
	OtherKeys int
}

// StepReadings is the readings that one step took. Omitted more lie between the first ones and the last ones.
type StepReadings struct {
	Name     string
	Readings []AlertReading
	Omitted  int
}

// AlertReading is a reading as an alert shows it.
type AlertReading struct {
	Device string
	Time   Micros
	Fields []NamedValue
}

// NamedValue is a value with its name.
type NamedValue struct {
	Name  string
	Value expr.Value
}
