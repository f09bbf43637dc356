package detect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"edgecep/detect/expr"
)

// TemplateScope is what a template's placeholders may name.
type TemplateScope struct {
	Schema     *expr.Schema
	Thresholds []string
	// Aggregates may be named only by a window rule, which has no Steps.
	Aggregates []expr.Aggregate
	Steps      []string
	// Topic makes the template one for a topic, whose values are percent-encoded.
	Topic bool
}

// Template is a message or a topic with {placeholders}.
type Template struct {
	parts  []templatePart
	fields []expr.Slot
	topic  bool
}

// templatePart is literal text, or else a placeholder.
type templatePart struct {
	text     string
	value    placeholder
	decimals int
}

type placeholder func(alert *Alert, thresholds []expr.Value) expr.Value

// sensibly, as a number of decimals, asks for as many as a person would want.
const sensibly = -1

var alertPlaceholders = map[string]func(*Alert) string{
	"id":         func(a *Alert) string { return a.ID },
	"gateway":    func(a *Alert) string { return a.Gateway },
	"rule":       func(a *Alert) string { return a.Rule },
	"key":        func(a *Alert) string { return a.Key },
	"device":     (*Alert).device,
	"kind":       func(a *Alert) string { return string(a.Kind) },
	"severity":   func(a *Alert) string { return a.Severity.String() },
	"time":       func(a *Alert) string { return FormatTime(a.Time) },
	"suppressed": func(a *Alert) string { return strconv.Itoa(a.Suppressed) },
}

// ParseTemplate checks a template, and adds the fields that it names to the schema.
func ParseTemplate(text string, scope TemplateScope) (*Template, error) {
	t := &Template{topic: scope.Topic}
	for text != "" {
		brace := strings.IndexAny(text, "{}")
		switch {
		case brace < 0:
			t.parts, text = append(t.parts, templatePart{text: text}), ""
		case brace+1 < len(text) && text[brace+1] == text[brace]:
			t.parts, text = append(t.parts, templatePart{text: text[:brace+1]}), text[brace+2:]
		case text[brace] == '}':
			return nil, errors.New("a } has no {; write }} for the character itself")
		default:
			inside, rest, closed := strings.Cut(text[brace+1:], "}")
			if !closed || strings.Contains(inside, "{") {
				return nil, errors.New("a { is not closed; write {{ for the character itself")
			}
			part, err := t.parsePlaceholder(inside, scope)
			if err != nil {
				return nil, err
			}
			t.parts, text = append(t.parts, templatePart{text: text[:brace]}, part), rest
		}
	}
	return t, nil
}

func (t *Template) parsePlaceholder(inside string, scope TemplateScope) (part templatePart, err error) {
	name, format, formatted := strings.Cut(inside, ":.")
	part = templatePart{text: strings.TrimSpace(name), decimals: sensibly}
	if formatted {
		part.decimals, err = strconv.Atoi(strings.TrimSuffix(format, "f"))
		if err != nil || part.decimals < 0 || part.decimals > 12 {
			return part, fmt.Errorf("{%s}: after the name, write the number of decimals, as in {%s:.1}", inside, part.text)
		}
	}
	part.value, err = t.resolve(part.text, scope)
	return part, err
}

func (t *Template) resolve(name string, scope TemplateScope) (placeholder, error) {
	if name == "" {
		return nil, errors.New("{} names nothing")
	}
	if text := alertPlaceholders[name]; text != nil {
		if name == "device" {
			t.fields = append(t.fields, expr.DeviceSlot)
		}
		return func(a *Alert, _ []expr.Value) expr.Value {
			return expr.Value{Kind: expr.KindText, Num: math.NaN(), Text: text(a)}
		}, nil
	}
	if i := slices.Index(scope.Thresholds, name); i >= 0 {
		return func(_ *Alert, thresholds []expr.Value) expr.Value { return thresholds[i] }, nil
	}
	if strings.Contains(name, "(") {
		return resolveAggregate(name, scope)
	}
	step, field, _ := strings.Cut(name, ".")
	if field == "" || !slices.Contains(scope.Steps, step) {
		step, field = "", name
	}
	t.fields = append(t.fields, scope.Schema.Add(field, 0))
	return func(a *Alert, _ []expr.Value) expr.Value { return a.latest(step, field) }, nil
}

func resolveAggregate(name string, scope TemplateScope) (placeholder, error) {
	plain := strings.NewReplacer(" ", "", "'", `"`).Replace
	for _, step := range scope.Steps {
		if plain(name) == "count("+plain(step)+")" {
			return func(a *Alert, _ []expr.Value) expr.Value { return expr.Number(float64(a.count(step))) }, nil
		}
	}
	if len(scope.Steps) > 0 || len(scope.Aggregates) == 0 {
		return nil, fmt.Errorf("{%s}: this rule can show {FIELD}, {STEP.FIELD} and {count(STEP)}; other aggregates need a window", name)
	}
	var known []string
	for _, aggregate := range scope.Aggregates {
		if plain(aggregate.Text) == plain(name) {
			return func(a *Alert, _ []expr.Value) expr.Value { return find(a.Values, aggregate.Text) }, nil
		}
		known = append(known, "{"+aggregate.Text+"}")
	}
	return nil, fmt.Errorf("{%s} is not an aggregate that the rule's conditions use; they are %s", name, strings.Join(known, ", "))
}

// count returns how many readings a step took, or all the steps if its name is empty.
func (a *Alert) count(step string) (count int) {
	for _, taken := range a.Steps {
		if step == "" || taken.Name == step {
			count += len(taken.Readings) + taken.Omitted
		}
	}
	return count
}

// Fields returns the fields that the template shows. The template may be nil.
func (t *Template) Fields() []expr.Slot {
	if t == nil {
		return nil
	}
	return t.fields
}

func (t *Template) names(name string) bool {
	return slices.ContainsFunc(t.parts, func(part templatePart) bool { return part.value != nil && part.text == name })
}

// Filter returns the MQTT filter that covers every topic that the template can make.
func (t *Template) Filter() string {
	var marked strings.Builder
	for _, part := range t.parts {
		if part.value != nil {
			marked.WriteByte(0)
		} else {
			marked.WriteString(part.text)
		}
	}
	levels := strings.Split(marked.String(), "/")
	for i, level := range levels {
		if strings.Contains(level, "\x00") {
			levels[i] = "+"
		}
	}
	return strings.Join(levels, "/")
}

func (t *Template) render(alert *Alert, thresholds []expr.Value) string {
	text := make([]byte, 0, 128)
	for _, part := range t.parts {
		if part.value == nil {
			text = append(text, part.text...)
			continue
		}
		value, start := part.value(alert, thresholds), len(text)
		switch {
		case !t.topic:
			text = appendRounded(text, value, part.decimals)
		case part.decimals != sensibly:
			text = append(text, EscapeTopic(string(appendRounded(nil, value, part.decimals)))...)
		default:
			text = append(text, EscapeTopic(value.String())...)
		}
		if t.topic && len(text) == start {
			text = append(text, "unknown"...)
		}
	}
	return string(text)
}

// appendRounded by default gives up to two decimals, three below ten, and three significant digits below one.
func appendRounded(to []byte, value expr.Value, decimals int) []byte {
	n := value.Float()
	switch size := math.Abs(n); {
	case !value.Known():
		return append(to, "unknown"...)
	case value.Kind == expr.KindBool || math.IsNaN(n) || value.Kind == expr.KindText && decimals == sensibly:
		return append(to, value.String()...)
	case size >= 1e15:
		return appendNumber(to, n)
	case decimals != sensibly:
		return strconv.AppendFloat(to, n, 'f', decimals, 64)
	case size < 1:
		return strconv.AppendFloat(to, n, 'g', 3, 64)
	case size < 10:
		return appendNumber(to, math.Round(n*1000)/1000)
	default:
		return appendNumber(to, math.Round(n*100)/100)
	}
}

// EscapeTopic makes a value one level of a topic that every broker accepts, by percent-encoding what would not be.
func EscapeTopic(value string) string {
	unsafe := func(r rune) bool {
		return r == '/' || r == '+' || r == '#' || r == '%' || r < ' ' ||
			r >= 0x7f && (r == utf8.RuneError || unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r))
	}
	if !strings.ContainsFunc(value, unsafe) && !strings.HasPrefix(value, "$") {
		return value
	}
	var escaped []byte
	for value != "" {
		r, size := utf8.DecodeRuneInString(value)
		for _, b := range []byte(value[:size]) {
			// Topics that begin with $ are the broker's own.
			if unsafe(r) || r == '$' && escaped == nil {
				escaped = fmt.Appendf(escaped, "%%%02X", b)
			} else {
				escaped = append(escaped, b)
			}
		}
		value = value[size:]
	}
	return string(escaped)
}
