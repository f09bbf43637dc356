package detect

import (
	"slices"
	"unicode/utf8"

	"edgecep/detect/expr"
	"edgecep/detect/wire"
)

// profile is the settings that an input and the overrides give a device. Devices that match alike share one.
type profile struct {
	InputTiming
	input      int
	thresholds []expr.Value
}

type profileKey struct {
	input     int
	overrides uint64
}

func (e *Engine) profileFor(input int, device string) *profile {
	name := profileKey{input: input}
	for i := range e.config.Overrides {
		if e.config.Overrides[i].matches(device) {
			name.overrides = wire.Mix(name.overrides, uint64(i+1))
		}
	}
	p := e.streams.profiles[name]
	if p == nil {
		p = e.config.profile(input, device)
		e.streams.profiles[name] = p
	}
	return p
}

// ThresholdsFor returns the values of Thresholds for a device.
func (c *Config) ThresholdsFor(device string) []expr.Value { return c.profile(-1, device).thresholds }

func (c *Config) profile(input int, device string) *profile {
	p := &profile{InputTiming: InputTiming{Timing: c.Timing}, input: input}
	if input >= 0 && input < len(c.Inputs) {
		p.InputTiming = c.Inputs[input]
	}
	for _, threshold := range c.Thresholds {
		p.thresholds = append(p.thresholds, threshold.Value)
	}
	for i := range c.Overrides {
		if override := &c.Overrides[i]; override.matches(device) {
			override.apply(p, c.Thresholds)
		}
	}
	return p
}

func (o *Override) matches(device string) bool {
	return MatchAny(o.Devices, device)
}

func (o *Override) apply(p *profile, defaults []Threshold) {
	for _, threshold := range o.Thresholds {
		if i := slices.IndexFunc(defaults, func(t Threshold) bool { return t.Name == threshold.Name }); i >= 0 {
			p.thresholds[i] = threshold.Value
		}
	}
	if o.OutOfOrder != nil {
		p.OutOfOrder = *o.OutOfOrder
	}
	if o.Idle != nil {
		p.Idle = *o.Idle
	}
}

// MatchAny reports whether text fits one of the patterns.
func MatchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchPattern(pattern, text) })
}

// MatchPattern reports whether text fits a pattern in which * is any text, slashes included, and ? one character.
func MatchPattern(pattern, text string) bool {
	var retryPattern, retryText string
	starred := false
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		switch {
		case pattern != "" && pattern[0] == '*':
			pattern = pattern[1:]
			retryPattern, retryText, starred = pattern, text, true
		case pattern != "" && pattern[0] == '?':
			pattern, text = pattern[1:], text[size:]
		case len(pattern) >= size && pattern[:size] == text[:size]:
			pattern, text = pattern[size:], text[size:]
		case starred:
			_, size = utf8.DecodeRuneInString(retryText)
			retryText = retryText[size:]
			pattern, text = retryPattern, retryText
		default:
			return false
		}
	}
	for pattern != "" && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return pattern == ""
}
