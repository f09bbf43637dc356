package expr

import "hash/fnv"

// Slot is a field's position in a Schema and in a row of values.
type Slot int32

// DeviceSlot holds the device's name in every row.
const DeviceSlot Slot = 0

// Field is one value of a reading.
type Field struct {
	Slot  Slot
	Value Value
}

// Use is a set of ways in which a configuration uses a field.
type Use uint8

// The uses of a field. One that is only copied into alerts, or tested with has, has none.
const (
	// AsNumber is arithmetic, ordering or a numeric aggregate.
	AsNumber Use = 1 << iota
	// AsText is comparison with text, grouping, or counting distinct values.
	AsText
	// FromTopic marks the device and the levels that a topic filter names, which are not payload fields.
	FromTopic
)

// Schema lists the fields that a configuration reads. Decoders extract only these.
type Schema struct {
	names  []string
	uses   []Use
	tags   []uint32
	byName map[string]Slot
	byTag  map[uint32]Slot
}

// NewSchema returns a schema that holds only the device.
func NewSchema() *Schema {
	s := &Schema{byName: map[string]Slot{}, byTag: map[uint32]Slot{}}
	s.Add("device", AsText|FromTopic)
	return s
}

// Add notes a use of the named field and returns its slot.
func (s *Schema) Add(name string, use Use) Slot {
	slot, ok := s.byName[name]
	if !ok {
		slot = Slot(len(s.names))
		tag := s.freeTag(name)
		s.names, s.uses, s.tags = append(s.names, name), append(s.uses, 0), append(s.tags, tag)
		s.byName[name], s.byTag[tag] = slot, slot
	}
	s.uses[slot] |= use
	return slot
}

func (s *Schema) freeTag(name string) uint32 {
	hash := fnv.New32a()
	for {
		_, _ = hash.Write([]byte(name))
		if _, taken := s.byTag[hash.Sum32()]; !taken {
			return hash.Sum32()
		}
	}
}

// Len is the number of slots.
func (s *Schema) Len() int { return len(s.names) }

// Name returns the name of the field in a slot.
func (s *Schema) Name(slot Slot) string { return s.names[slot] }

// Lookup finds a field by name.
func (s *Schema) Lookup(name string) (Slot, bool) {
	slot, ok := s.byName[name]
	return slot, ok
}

// InPayload reports whether the field comes from payloads rather than topics.
func (s *Schema) InPayload(slot Slot) bool { return s.uses[slot]&FromTopic == 0 }

// OnlyNumber reports whether text that spells no number counts as missing in this field.
func (s *Schema) OnlyNumber(slot Slot) bool { return s.uses[slot] == AsNumber }

// Tag names a field in saved state. Unlike its slot, it survives an edit of the configuration.
func (s *Schema) Tag(slot Slot) uint32 { return s.tags[slot] }

// Tagged finds the field that a Tag names.
func (s *Schema) Tagged(tag uint32) (Slot, bool) {
	slot, ok := s.byTag[tag]
	return slot, ok
}

// Uses returns the ways in which the configuration uses a field.
func (s *Schema) Uses(slot Slot) Use { return s.uses[slot] }
