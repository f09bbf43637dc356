package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/words"
)

// Action names a Command.
type Action string

// The actions.
const (
	ActionAck    Action = "ack"
	ActionMute   Action = "mute"
	ActionUnmute Action = "unmute"
	ActionForget Action = "forget"
)

// Mutes are saved, matched against every alert and shown in the retained status, so they are bounded.
const (
	maxMutes     = 1000
	maxTextBytes = 1024
	maxMute      = 366 * detect.Day
)

// Command is an operator's request. Rule, Key and Device are patterns; no Key means every key.
type Command struct {
	Action Action `json:"command"`
	Rule   string `json:"rule,omitempty"`
	Key    string `json:"key,omitempty"`
	Device string `json:"device,omitempty"`
	For    string `json:"for,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Result is what a Command did.
type Result struct {
	// Count is how many alarms, mutes or devices it touched.
	Count int    `json:"count"`
	Text  string `json:"text"`
}

// Check reports what is wrong with the command, whichever agent it is for.
func (c Command) Check() error {
	var allowed Command
	switch c.Action {
	case ActionAck, ActionUnmute:
		allowed = Command{Action: c.Action, Rule: c.Rule, Key: c.Key}
	case ActionMute:
		allowed = Command{Action: c.Action, Rule: c.Rule, Key: c.Key, For: c.For, Reason: c.Reason}
	case ActionForget:
		allowed = Command{Action: c.Action, Device: c.Device}
	default:
		return fmt.Errorf("the command is %q; it must be ack, mute, unmute or forget", c.Action)
	}
	switch {
	case c != allowed:
		return errors.New("ack and unmute take rule and key; mute also takes for and reason; forget takes only device")
	case c.Action == ActionForget && c.Device == "":
		return errors.New("forget needs a device")
	case c.Action != ActionForget && c.Rule == "":
		return fmt.Errorf(`%s needs a rule, or "*" for every rule`, c.Action)
	case max(len(c.Rule), len(c.Key), len(c.Device), len(c.Reason)) > maxTextBytes:
		return fmt.Errorf("a pattern or reason may be at most %d bytes", maxTextBytes)
	case c.Action == ActionMute:
		_, err := c.period()
		return err
	}
	return nil
}

func (c Command) period() (detect.Micros, error) {
	if c.For == "" {
		return 0, errors.New(`mute needs to be told for how long, such as "2h"`)
	}
	period, err := expr.ParseDuration(c.For)
	if err == nil && (period <= 0 || period > maxMute) {
		err = fmt.Errorf("a mute lasts more than 0s and at most %s", expr.FormatDuration(maxMute))
	}
	return period, err
}

// Apply carries the command out. After an error the engine is unchanged.
func (c Command) Apply(engine Engine) (Result, error) {
	if err := c.Check(); err != nil {
		return Result{}, err
	}
	selector := detect.Selector{Rule: c.Rule, Key: cmp.Or(c.Key, "*")}
	switch c.Action {
	case ActionAck:
		return acknowledge(engine, selector)
	case ActionMute:
		return c.mute(engine, selector)
	case ActionUnmute:
		return unmute(engine, selector)
	default:
		count := engine.Forget(c.Device)
		if count == 0 {
			return Result{}, fmt.Errorf("no known device matches %q", c.Device)
		}
		return Result{Count: count, Text: "forgot " + words.Count(count, "device")}, nil
	}
}

func acknowledge(engine Engine, selector detect.Selector) (Result, error) {
	if err := checkRule(engine.Summary(), selector.Rule); err != nil {
		return Result{}, err
	}
	count := engine.Acknowledge(selector)
	if count == 0 {
		return Result{Text: "no alarm of " + describe(selector) + " is waiting to be acknowledged"}, nil
	}
	return Result{Count: count, Text: "acknowledged " + words.Count(count, "alarm")}, nil
}

func (c Command) mute(engine Engine, selector detect.Selector) (Result, error) {
	summary := engine.Summary()
	if err := checkRule(summary, selector.Rule); err != nil {
		return Result{}, err
	}
	if len(summary.Mutes) >= maxMutes && !isMuted(summary, selector) {
		return Result{}, fmt.Errorf("%d mutes are in force, which is the limit; lift some, or use a pattern", maxMutes)
	}
	period, _ := c.period() // Check has passed it.
	engine.Mute(selector, period, c.Reason)
	return Result{Count: 1, Text: "muted " + describe(selector) + " for " + expr.FormatDuration(period)}, nil
}

// unmute lifts every mute whose own patterns the selector matches, so that "*" lifts them all.
func unmute(engine Engine, selector detect.Selector) (Result, error) {
	count := 0
	for _, mute := range slices.Clone(engine.Summary().Mutes) {
		if detect.MatchPattern(selector.Rule, mute.Rule) && detect.MatchPattern(selector.Key, mute.Key) {
			engine.Mute(mute.Selector, 0, "")
			count++
		}
	}
	if count == 0 {
		return Result{}, fmt.Errorf("there is no mute of %s; the status lists those in force", describe(selector))
	}
	return Result{Count: count, Text: "lifted " + words.Count(count, "mute")}, nil
}

func isMuted(summary detect.Summary, selector detect.Selector) bool {
	return slices.ContainsFunc(summary.Mutes, func(m detect.Mute) bool { return m.Selector == selector })
}

// checkRule keeps a misspelt rule from passing as a command that had nothing to do.
func checkRule(summary detect.Summary, pattern string) error {
	names := convert(summary.Rules, func(r detect.RuleStatus) string { return r.Name })
	if slices.ContainsFunc(names, func(name string) bool { return detect.MatchPattern(pattern, name) }) {
		return nil
	}
	return fmt.Errorf("no rule matches %q; the rules are: %s", pattern, strings.Join(names, ", "))
}

func describe(selector detect.Selector) string {
	return fmt.Sprintf("rule %q, key %q", selector.Rule, selector.Key)
}
