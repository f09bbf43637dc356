package mqtt

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTopicLevels is Mosquitto's limit.
const maxTopicLevels = 200

// CheckTopic says why a broker would close the connection on a publication to topic, if it would.
func CheckTopic(topic string) error {
	switch {
	case topic == "":
		return errors.New("the topic is empty")
	case len(topic) > math.MaxUint16:
		return fmt.Errorf("the topic is %d bytes long", len(topic))
	case topic[0] == '$':
		return errors.New("topics that start with $ belong to the broker")
	case strings.Count(topic, "/") >= maxTopicLevels:
		return errors.New("the topic has too many levels")
	case !utf8.ValidString(topic):
		return errors.New("the topic is not UTF-8")
	}
	for _, r := range topic {
		if r == '+' || r == '#' || unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) {
			return fmt.Errorf("the topic holds %+q", r)
		}
	}
	return nil
}
