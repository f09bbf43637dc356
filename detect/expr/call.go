package expr

import (
	"slices"
	"strings"
	"unicode"
)

// functionAdvice answers the names that other tools use.
var functionAdvice = map[string]string{
	"average": "avg", "mean": "avg", "std": "stddev", "stdev": "stddev", "minimum": "min", "maximum": "max",
	"total": "sum", "previous": "prev", "lag": "prev", "exists": "has", "unique": "distinct",
	"delta": "x - prev(x)", "diff": "x - prev(x)", "day": "weekday", "dayofweek": "weekday", "now": "hour", "time": "hour",
}

// call turns n, a name with "(" after it, into a call.
func (p *parser) call(n *node) {
	n.kind, n.text = callNode, strings.ToLower(n.text)
	if function := slices.Index(funcNames, n.text); function >= 0 {
		p.aggregate(n, Func(function))
		return
	}
	p.next()
	n.operands = p.items(")")
	switch n.text {
	case "abs":
		if len(n.operands) != 1 {
			p.fail(n.offset, "abs takes one number")
		}
	case "has", "prev":
		if p.context == InWindow {
			p.fail(n.offset, "%s looks at one reading, but this condition is judged on a window: use it in where", n.text)
		}
		p.needField(n, n.operands)
	case "hour", "minute", "weekday":
		if len(n.operands) != 0 {
			p.fail(n.offset, "%s() takes nothing: it reads the reading's own time", n.text)
		}
	default:
		if advice, ok := functionAdvice[n.text]; ok {
			p.fail(n.offset, "unknown function %s: use %s", n.text, advice)
		}
		p.fail(n.offset, "unknown function %s: the functions are abs, has, prev, hour, minute, weekday, %s",
			n.text, strings.Join(funcNames, ", "))
	}
}

func (p *parser) needField(call *node, arguments []*node) {
	switch {
	case len(arguments) != 1 || arguments[0].kind != nameNode:
		p.fail(call.offset, "%s takes one field's name, as in %[1]s(temperature); a name with odd characters goes in backticks",
			call.text)
	case slices.Contains(p.thresholds, arguments[0].text):
		p.fail(arguments[0].offset, "%s takes a field, but %s is a threshold", call.text, arguments[0])
	}
}

func (p *parser) aggregate(n *node, function Func) {
	n.aggregate.Func = function
	var arguments string
	switch p.context {
	case InWindow:
		arguments = p.windowArguments(n)
	case InStep:
		arguments = p.stepArguments(n)
	case InReading:
		p.fail(n.offset, "%s needs several readings, but this condition is judged on one: "+
			"aggregates belong in a step's when or until, or in a window rule's when or clear", function)
	}
	n.kind, n.text = aggregateNode, n.text+"("+arguments+")"
	n.aggregate.Text = n.text
}

// windowArguments parses `field`, `field, "1m"`, and for count also `"1m"` or nothing.
func (p *parser) windowArguments(n *node) string {
	p.next()
	arguments := p.items(")")
	n.operands = arguments
	if last := len(arguments) - 1; last >= 0 && arguments[last].kind == literalNode &&
		(last > 0 || n.aggregate.Func == Count) {
		n.aggregate.Newest, n.operands = p.newestPart(arguments[last]), arguments[:last]
	}
	if len(n.operands) > 0 || n.aggregate.Func != Count {
		p.needField(n, n.operands)
	}
	texts := make([]string, len(arguments))
	for i, argument := range arguments {
		texts[i] = argument.String()
	}
	return strings.Join(texts, ", ")
}

func (p *parser) newestPart(argument *node) int64 {
	length, err := ParseDuration(argument.value.String())
	if err != nil {
		p.fail(argument.offset, "%v", err)
	} else if length == 0 {
		p.fail(argument.offset, "the newest part of a window must be longer than zero")
	}
	return length
}

// stepArguments parses `step.field`, or `step` for count.
func (p *parser) stepArguments(n *node) string {
	function := n.aggregate.Func
	if function > Avg {
		p.fail(n.offset, "%s is only for a rule with a window", function)
	}
	step := p.stepName(function)
	n.aggregate.Step = slices.Index(p.steps, step)
	text := spellStep(step)
	switch dotted := p.skipOne("."); {
	case function == Count && dotted:
		p.fail(n.offset, "count takes only the step: write count(%s)", text)
	case function != Count && !dotted:
		p.fail(n.offset, "%s takes a step and a field, as in %[1]s(%s.temperature)", function, text)
	case dotted:
		field := p.stepField()
		n.operands, text = []*node{field}, text+"."+spellName(field.text)
	}
	p.next()
	p.close(")")
	return text
}

func inStepName(r rune) bool { return r == '-' || r != '.' && inName(r) }

func spellStep(step string) string {
	if _, odd := cutWhile(step, inStepName); odd != "" {
		return quote(step, '`')
	}
	return step
}

// stepName reads from the source itself, since the usual tokens would cut a name such as low-voltage apart.
func (p *parser) stepName(function Func) string {
	p.skip(unicode.IsSpace)
	start := p.offset
	name := longestName(p.source[start:], p.steps, inStepName)
	switch {
	case name != "":
		p.offset += len(name)
	case strings.HasPrefix(p.source[start:], "`"):
		p.next()
		name = p.token.text
	default:
		name = p.skip(inStepName)
	}
	if slices.Contains(p.steps, name) {
		return name
	}
	steps := strings.Join(p.steps, ", ")
	if name != "" && (function == Count || p.skipOne(".")) {
		p.fail(start, "unknown step %q: this rule has %s", name, steps)
	}
	argument := "step.field"
	if function == Count {
		argument = "step"
	}
	p.fail(start, "%s needs a step, as in %[1]s(%s), where this rule has %s; to aggregate over time, give the rule a window",
		function, argument, steps)
	return name
}

func (p *parser) stepField() *node {
	field := &node{kind: nameNode, offset: p.offset}
	if strings.HasPrefix(p.source[p.offset:], "`") {
		p.next()
		field.text = p.token.text
	} else {
		field.text = p.skip(inName)
	}
	if field.text == "" {
		p.fail(field.offset, "expected a field's name after the dot")
	}
	return field
}
