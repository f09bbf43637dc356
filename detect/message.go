package detect

import (
	"math"

	"edgecep/detect/expr"
)

// Micros is a duration, or a time since the Unix epoch, in microseconds. Bogus stamps would overflow nanoseconds.
type Micros = int64

// Units of Micros.
const (
	Millisecond Micros = 1000
	Second             = 1000 * Millisecond
	Minute             = 60 * Second
	Hour               = 60 * Minute
	Day                = 24 * Hour
	// Never is later than any time.
	Never Micros = math.MaxInt64
)

// Clock is the gateway's two times.
type Clock struct {
	// Wall is the date and time, which may be wrong.
	Wall Micros
	// Listening runs only while the agent is subscribed, and never goes back.
	Listening Micros
}

// Stamp says where a reading's time comes from.
type Stamp uint8

// The sources of a reading's time.
const (
	// OnArrival is for inputs that have no time: the reading takes the gateway's.
	OnArrival Stamp = iota
	// Stamped means that Reading.Time is what the device sent, however unlikely.
	Stamped
	// Unreadable means that the device should have sent a time and did not.
	Unreadable
)

// Reading is a device, a time and the fields that rules read.
type Reading struct {
	Device string
	Stamp  Stamp
	Time   Micros
	// OtherTime is the second instant that a local time in a repeated hour could mean, or zero.
	OtherTime Micros
	// Hash identifies the payload, or the element of it, that this reading came from.
	Hash uint64
	// Fields has no unknown value, no slot twice, and not the device. A reading with none is still a sign of life.
	Fields []expr.Field
}

// Message is the readings of one MQTT message or table row, in time order. The Engine keeps no reference into it,
// and may replace its texts by equal ones.
type Message struct {
	Topic string
	// Input is an index into Config.Inputs, or -1.
	Input int
	// Hash identifies the whole payload.
	Hash     uint64
	Retained bool
	// Backlog marks a message that the broker held during an outage, so that it is older than it looks.
	Backlog bool
	// NoArrival marks a recorded message whose arrival time is not known: the readings' times move the Clock.
	NoArrival bool
	// Sorted marks a row of a table that is fed in time order across devices.
	Sorted   bool
	Readings []Reading
}
