package capture

import (
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

var errNotObject = errors.New("it is not a whole JSON object")

// IsBadLine reports whether err concerns one line, after which reading may go on.
func IsBadLine(err error) bool { return errors.Is(err, errNotObject) || errors.Is(err, errLongLine) }

// Objects reads JSON objects: one to a line, indented over several, or in an array.
type Objects struct {
	*Source
	// Blanks counts the empty lines so far.
	Blanks int
	// rest is what remains of an array that is written on one line.
	rest   string
	joined []byte
}

// Next returns an object that is valid until the next call, or io.EOF.
func (o *Objects) Next() (gjson.Result, error) {
	for {
		if o.rest = strings.TrimLeft(o.rest, ", \t]"); o.rest != "" {
			return o.nextInArray()
		}
		line, err := o.Line()
		if err != nil {
			return gjson.Result{}, err
		}
		switch text := strings.TrimSuffix(strings.TrimSpace(line), ","); {
		case text == "":
			o.Blanks++
		case text == "{":
			return o.indented(line)
		case text[0] == '{':
			return object(text)
		case text[0] == '[':
			o.rest = text[1:]
		case text != "]" && !IsRemark(text):
			return gjson.Result{}, errNotObject
		}
	}
}

func (o *Objects) nextInArray() (gjson.Result, error) {
	element := ""
	if o.rest[0] == '{' {
		element = gjson.Get(o.rest, "..0").Raw
	}
	if element == "" {
		o.rest = ""
		return gjson.Result{}, errNotObject
	}
	o.rest = o.rest[len(element):]
	return object(element)
}

// indented joins lines up to the brace that stands under the opening one.
func (o *Objects) indented(first string) (gjson.Result, error) {
	depth := strings.IndexByte(first, '{')
	o.joined = append(o.joined[:0], '{')
	for len(o.joined) <= maxLineBytes {
		line, err := o.Line()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return gjson.Result{}, err
		}
		if strings.IndexByte(line, '}') == depth && strings.TrimSpace(line[:depth]) == "" {
			o.joined = append(o.joined, '}')
			return object(Text(o.joined))
		}
		o.joined = append(append(o.joined, line...), '\n')
	}
	return gjson.Result{}, errNotObject
}

// maxNesting keeps the validator's recursion within a small stack.
const maxNesting = 1000

// slips turns what Python writes for no number, and a comma left by an edit, into JSON.
var slips = strings.NewReplacer(" NaN", "null", ":NaN", ":null", "-Infinity", "null", "Infinity", "null", ",}", "}", ", }", "}", ",\n}", "}")

func isJSON(text string) bool {
	return (len(text) <= maxNesting || nesting(text) <= maxNesting) && gjson.Valid(text)
}

func object(text string) (gjson.Result, error) {
	if !isJSON(text) {
		if text = slips.Replace(text); !isJSON(text) {
			return gjson.Result{}, errNotObject
		}
	}
	return gjson.Result{Type: gjson.JSON, Raw: text}, nil
}

// nesting returns the greatest depth of brackets outside strings.
func nesting(text string) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}
