package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	// symbolToken is an operator, a bracket or a keyword, in its usual spelling.
	symbolToken
	nameToken
	literalToken
)

type token struct {
	kind tokenKind
	// text is a symbol, a name without its backticks, or a literal as String writes it.
	text   string
	value  Value
	quoted bool
	start  int
}

// failure holds the first error in a source. Work goes on after it, so that callers need not check each call.
type failure struct {
	source string
	err    error
}

func (f *failure) fail(offset int, format string, args ...any) {
	if f.err == nil {
		f.err = &Error{Column: utf8.RuneCountInString(f.source[:offset]) + 1, Cause: fmt.Sprintf(format, args...)}
	}
}

// scanner cuts a source into tokens. After a failure it gives only the end.
type scanner struct {
	failure
	thresholds []string
	offset     int
	token      token
}

// symbols lists each spelling before any that it begins with. One with no meaning is a slip, and has advice.
var symbols = []struct{ spelling, meaning, advice string }{
	{"===", "", "write =="}, {"!==", "", "write !="}, {"<>", "", "write !="},
	{"=>", "", "write >="}, {"=<", "", "write <="}, {"≥", ">=", ""}, {"≤", "<=", ""}, {"≠", "!=", ""},
	{"==", "==", ""}, {"!=", "!=", ""}, {"<=", "<=", ""}, {">=", ">=", ""}, {"<", "<", ""}, {">", ">", ""},
	{"&&", "and", ""}, {"||", "or", ""}, {"!", "not", ""},
	{"=", "", "write == to compare"}, {"&", "", "write and"}, {"|", "", "write or"},
	{"+", "+", ""}, {"-", "-", ""}, {"−", "-", ""}, {"*", "*", ""}, {"/", "/", ""}, {"%", "%", ""},
	{"(", "(", ""}, {")", ")", ""}, {"[", "[", ""}, {"]", "]", ""}, {",", ",", ""},
}

func (s *scanner) next() {
	s.skip(unicode.IsSpace)
	s.token = token{start: s.offset}
	rest := s.source[s.offset:]
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "" || s.err != nil:
	case first == '"' || first == '\'':
		text := s.quoted()
		s.literal(Text(text), quote(text, '"'))
	case first == '`':
		s.quotedName()
	case isDigit(first) || first == '.':
		s.number()
	case startsName(first):
		s.word()
	default:
		s.symbol(first)
	}
	if s.err != nil {
		s.token.kind = endToken
	}
}

func (s *scanner) skip(wanted func(rune) bool) string {
	head, _ := cutWhile(s.source[s.offset:], wanted)
	s.offset += len(head)
	return head
}

func (s *scanner) skipOne(of string) bool {
	found := s.offset < len(s.source) && strings.IndexByte(of, s.source[s.offset]) >= 0
	if found {
		s.offset++
	}
	return found
}

func (s *scanner) literal(value Value, text string) {
	s.token.kind, s.token.value, s.token.text = literalToken, value, text
}

func (s *scanner) symbol(first rune) {
	for _, symbol := range symbols {
		if strings.HasPrefix(s.source[s.offset:], symbol.spelling) {
			if symbol.meaning == "" {
				s.fail(s.offset, "%s is not an operator: %s", symbol.spelling, symbol.advice)
			}
			s.token.kind, s.token.text = symbolToken, symbol.meaning
			s.offset += len(symbol.spelling)
			return
		}
	}
	if unicode.Is(unicode.Quotation_Mark, first) {
		s.fail(s.offset, `unexpected %q: text goes in straight quotes, ' or "`, first)
	}
	s.fail(s.offset, "unexpected %q: if it is part of a name, put the name in backticks", first)
}

// quoted reads up to the closing mark. A backslash escapes only the mark and itself.
func (s *scanner) quoted() string {
	mark := s.source[s.offset : s.offset+1]
	var text []byte
	for s.offset++; !s.skipOne(mark); {
		if s.offset == len(s.source) {
			s.fail(s.token.start, "this %s is never closed", mark)
			break
		}
		if s.skipOne(`\`) {
			s.skipOne(mark + `\`)
		} else {
			s.offset++
		}
		text = append(text, s.source[s.offset-1])
	}
	return string(text)
}

func quote(text string, mark rune) string {
	m := string(mark)
	return m + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), m, `\`+m) + m
}

func (s *scanner) quotedName() {
	s.token.kind, s.token.text, s.token.quoted = nameToken, s.quoted(), true
	if s.token.text == "" {
		s.fail(s.token.start, "the name in backticks is empty")
	}
}

func (s *scanner) number() {
	start := s.offset
	s.skip(func(r rune) bool { return r == '.' || isDigit(r) })
	if s.skipOne("eE") {
		s.skipOne("+-")
		s.skip(isDigit)
	}
	suffix := s.skip(func(r rune) bool { return r == '°' || r == ':' || inName(r) })
	text := s.source[start:s.offset]
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case strings.HasPrefix(suffix, ":"):
		s.fail(start, "%s is not a number: for the time of day, use hour() and minute()", text)
	case suffix != "":
		s.fail(start, "%s is not a number: leave out a unit, put a duration in quotes, or put such a name in backticks", text)
	case err != nil:
		s.fail(start, "%s is not a usable number", text)
	}
	s.literal(Number(n), text)
}

var (
	keywords   = []string{"and", "or", "not", "in"}
	nullWords  = []string{"null", "nil", "none", "nan"}
	truthWords = []string{"true", "false"}
)

func (s *scanner) word() {
	word := s.skip(inName)
	if name := longestName(s.source[s.token.start:], s.thresholds, inName); len(name) > len(word) {
		// A threshold such as max-temp is not a subtraction.
		word, s.offset = name, s.token.start+len(name)
	}
	switch lower := strings.ToLower(word); {
	case slices.Contains(keywords, lower):
		s.token.kind, s.token.text = symbolToken, lower
	case slices.Contains(truthWords, lower):
		s.literal(Bool(lower == "true"), lower)
	case slices.Contains(nullWords, lower):
		s.fail(s.token.start, "%s is not a value: test for a missing field with has(field), or put text in quotes", word)
	case strings.HasSuffix(word, "."):
		s.fail(s.offset-1, "a name cannot end in a dot: if it has odd characters, put all of it in backticks")
	default:
		s.token.kind, s.token.text = nameToken, word
	}
}

// longestName returns the longest of names that text begins with, and that the next character does not continue.
func longestName(text string, names []string, continues func(rune) bool) string {
	longest := ""
	for _, name := range names {
		if rest, ok := strings.CutPrefix(text, name); ok && len(name) > len(longest) {
			if next, _ := utf8.DecodeRuneInString(rest); !continues(next) {
				longest = name
			}
		}
	}
	return longest
}

func startsName(r rune) bool { return r == '_' || unicode.IsLetter(r) }

func inName(r rune) bool { return r == '.' || isDigit(r) || startsName(r) || unicode.IsMark(r) }

// spellName writes a name so that it reads back as that name.
func spellName(name string) string {
	s := scanner{failure: failure{source: name}}
	if s.next(); s.token.kind == nameToken && s.token.text == name {
		return name
	}
	return quote(name, '`')
}
