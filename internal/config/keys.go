package config

import (
	"fmt"
	"slices"
	"strings"

	"edgecep/internal/near"
)

// section is a kind of table and the keys that it takes.
type section struct {
	header string
	keys   []string
}

func newSection(header, keys string) section { return section{header, strings.Fields(keys)} }

// stepKeys may also stand on a rule that has only one step.
const stepKeys = " when link times consecutive combinations optional greedy until gap"

var (
	topSection      = newSection("the top of the file, above every [table]", "gateway include mqtt state time limits log http homeassistant input thresholds override rule test")
	includedSection = newSection("an included file", "input thresholds override rule test")
	mqttSection     = newSection("[mqtt]", "broker client_id username password_file password_env ca cert key prefix keepalive commands")
	stateSection    = newSection("[state]", "path socket")
	timeSection     = newSection("[time]", "out_of_order idle max_jump timezone")
	limitsSection   = newSection("[limits]", "payload depth streams keys waiting partial_matches queued_alerts forget")
	logSection      = newSection("[log]", "level format")
	httpSection     = newSection("[http]", "listen")
	homeSection     = newSection("[homeassistant]", "discovery prefix")
	inputSection    = section{"[[input]]", inputKeys}
	overrideSection = newSection("[[override]]", "devices thresholds out_of_order idle")
	ruleSection     = newSection("[[rule]]", "name step within after_match on_timeout clear for silent expect window "+
		"key where include carry cooldown digest remind severity message topic"+stepKeys)
	stepSection   = newSection("[[rule.step]]", "name"+stepKeys)
	windowSection = newSection("a rule's window", "size slide gap")
	testSection   = newSection("[[test]]", "name rules start readings until alerts")

	sections = []section{
		topSection, mqttSection, stateSection, timeSection, limitsSection, logSection, httpSection, homeSection,
		inputSection, overrideSection, ruleSection, stepSection, windowSection, testSection,
	}
)

// otherNames holds what people call a key when they come from other products.
var otherNames = map[string]string{
	"condition": "when", "if": "when", "expr": "when", "duration": "for", "count": "times", "group_by": "key",
	"filter": "where", "host": "broker", "server": "broker", "url": "broker", "user": "username",
	"timestamp": "time", "tz": "timezone", "zone": "timezone", "port": "listen", "enabled": "discovery", "expect": "alerts",
}

// checkKeys reports the keys that the section does not take. A misspelt key is then read as the one that was
// meant, so that it causes no second error.
func (t table) checkKeys(s section) {
	for _, key := range t.keys() {
		if slices.Contains(s.keys, key) {
			continue
		}
		meant, advice := s.advise(key)
		t.errorf(key, "unknown key %q%s", key, advice)
		if meant != "" && !t.has(meant) {
			t.fields[meant] = t.fields[key]
		}
	}
}

func (s section) advise(key string) (meant, advice string) {
	var homes []string
	for _, other := range sections {
		if slices.Contains(other.keys, key) {
			homes = append(homes, other.header)
		}
	}
	meant = otherNames[key]
	switch {
	case key == "password":
		return "", "; keep the password out of this file, with password_file or password_env under [mqtt]"
	case s.header == mqttSection.header && key == "port":
		return "", `; the port is part of broker, as in "tcp://host:1883"`
	case s.header == includedSection.header && slices.Contains(topSection.keys, key):
		return "", " in an included file; it belongs in the main one"
	case s.header == stepSection.header && slices.Contains(ruleSection.keys, key):
		return "", " in a step; it is a key of the rule, so move it above the first [[rule.step]]"
	case slices.Contains(s.keys, meant):
	case slices.Contains(s.keys, key+"s") || slices.Contains(s.keys, strings.TrimSuffix(key, "s")):
		meant = near.Closest(key, s.keys)
	case len(homes) > 0:
		return "", " here; it belongs in " + strings.Join(homes, " or ")
	default:
		meant = near.Closest(key, s.keys)
	}
	if meant == "" {
		return "", "; the keys here are " + strings.Join(s.keys, ", ")
	}
	return meant, fmt.Sprintf("; did you mean %q?", meant)
}
