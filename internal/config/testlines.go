package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/internal/near"
)

// parseTestReading parses `TIME DEVICE NAME=VALUE...` or `TIME TOPIC PAYLOAD`, where TIME may be `FROM..TO every PERIOD`.
func parseTestReading(line int, text string) (TestReading, error) {
	reading := TestReading{Line: line}
	rest, err := reading.parseTimes(text)
	if err != nil {
		return reading, err
	}
	source, rest := cutWord(rest)
	if source == "" || strings.Contains(source, "=") && source[0] != '"' {
		return reading, errors.New(`the time needs a device after it, as in "10s boiler-1 temperature=81"`)
	}
	first, _ := cutWord(rest)
	name, _, assigns := strings.Cut(first, "=")
	isPayload := first != "" && (!assigns || strings.ContainsAny(name, "{[,"))
	if isPayload && (strings.Contains(source, "/") || strings.ContainsAny(first[:1], "{[")) {
		reading.Topic, reading.Payload = unquote(source), rest
		return reading, nil
	}
	reading.Device = unquote(source)
	reading.Fields, err = parseAssignments(rest)
	return reading, err
}

func (r *TestReading) parseTimes(text string) (rest string, err error) {
	times, rest := cutWord(text)
	from, to, repeats := strings.Cut(times, "..")
	if r.From, err = expr.ParseDuration(from); err != nil || !repeats {
		r.To, r.Every = r.From, 1
		return rest, err
	}
	if r.To, err = expr.ParseDuration(to); err != nil {
		return rest, err
	}
	keyword, rest := cutWord(rest)
	period, rest := cutWord(rest)
	if r.Every, err = expr.ParseDuration(period); err != nil || keyword != "every" || r.Every == 0 || r.To < r.From {
		return rest, errors.New(`a reading repeats from the earlier time to the later, with a period, as in "0s..10m every 1m"`)
	}
	return rest, nil
}

// parseTestAlert parses `TIME RULE KEY [KIND] [NAME=VALUE...]`.
func parseTestAlert(line int, text string) (TestAlert, error) {
	at, rest := cutWord(text)
	rule, rest := cutWord(rest)
	key, rest := cutWord(rest)
	alert := TestAlert{Line: line, Rule: unquote(rule), Key: unquote(key), Kind: detect.KindAlert}
	var err error
	if alert.Time, err = expr.ParseDuration(at); err != nil {
		return alert, err
	}
	if key == "" {
		return alert, errors.New(`an alert has a time, a rule and a key, as in "20s overheat boiler-1"`)
	}
	if kind, after := cutWord(rest); kind != "" && !strings.Contains(kind, "=") {
		kinds := []string{string(detect.KindAlert), string(detect.KindResolved), string(detect.KindTimeout), string(detect.KindReminder), string(detect.KindDigest)}
		if !slices.Contains(kinds, kind) {
			return alert, fmt.Errorf("an alert's kind is one of %s, not %q%s", strings.Join(kinds, ", "), kind, near.Hint(kind, kinds))
		}
		alert.Kind, rest = detect.Kind(kind), after
	}
	alert.Details, err = parseAssignments(rest)
	for _, detail := range alert.Details {
		if !slices.Contains(testDetails, detail.Name) {
			return alert, fmt.Errorf("an alert can be checked for %s, not %q", strings.Join(testDetails, ", "), detail.Name)
		}
	}
	return alert, err
}

func parseAssignments(text string) ([]detect.NamedValue, error) {
	var values []detect.NamedValue
	seen := map[string]bool{}
	for word, rest := cutWord(text); word != ""; word, rest = cutWord(rest) {
		name, value, _ := strings.Cut(word, "=")
		name = unquote(name)
		switch {
		case name == "" || value == "":
			return nil, fmt.Errorf("expected NAME=VALUE with no spaces, as in temperature=81, but found %s", word)
		case seen[name]:
			return nil, fmt.Errorf("%s is given twice", name)
		case value[0] == '"' && unquote(value) == value:
			return nil, fmt.Errorf("the quotes in %s do not close at its end", word)
		case value[0] != '"' && strings.ContainsAny(value, ",;'“”‘’"):
			return nil, fmt.Errorf("in %s, part fields with spaces, write a number with a decimal point, and put text in straight double quotes", word)
		}
		values, seen[name] = append(values, detect.NamedValue{Name: name, Value: parseValue(value)}), true
	}
	return values, nil
}

// cutWord cuts at the first space outside double quotes. A word that begins with # begins a comment.
func cutWord(text string) (word, rest string) {
	if strings.HasPrefix(text, "#") {
		return "", ""
	}
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case (c == ' ' || c == '\t') && !quoted:
			return text[:i], strings.TrimLeft(text[i:], " \t")
		}
	}
	return text, ""
}

func unquote(word string) string {
	if text, err := strconv.Unquote(word); err == nil && word[0] == '"' {
		return text
	}
	return word
}
