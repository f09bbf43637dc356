package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// maxSyntaxErrors bounds how often one file is parsed again.
const maxSyntaxErrors = 20

// parseTOML returns the text's top table, or nil if its syntax is beyond repair. After a bad value it reads on with
// a stand-in, so that one run finds the file's other mistakes too.
func (l *loader) parseTOML(file, text string) *node {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	if strings.ContainsRune(text, 0) {
		l.report(Problem{Position: Position{file, 1}, Text: "the file is UTF-16 or not text; save it as UTF-8"})
		return nil
	}
	if line := locate(text, &node{}); line > 0 {
		l.report(Problem{Position: Position{file, line}, Text: "lists or tables are nested too deeply, or not closed"})
		return nil
	}
	for range maxSyntaxErrors {
		var decoded map[string]any
		_, err := toml.Decode(text, &decoded)
		if err == nil {
			root := newNode(decoded)
			locate(text, root)
			return root
		}
		var mended bool
		if text, mended = l.reportSyntax(file, text, err); !mended {
			break
		}
	}
	return nil
}

// reportSyntax reports err, and returns the text with the bad line replaced if the rest can still be understood.
func (l *loader) reportSyntax(file, text string, err error) (string, bool) {
	syntax, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		l.report(Problem{Position: Position{File: file}, Text: err.Error()})
		return "", false
	}
	lines := strings.Split(text, "\n")
	at := Position{file, min(max(syntax.Position.Line, 1), len(lines))}
	if l.unreadable[at] {
		return "", false
	}
	line := lines[at.Line-1]
	l.report(Problem{Position: at, Subject: enclosingRule(lines[:at.Line]), Text: explainSyntax(line, syntax.Message)})
	l.unreadable[at] = true

	key, value, assigns := strings.Cut(line, "=")
	opens := strings.Count(value, "[")+strings.Count(value, "{") > strings.Count(value, "]")+strings.Count(value, "}")
	if !assigns || opens || strings.Contains(value, `"""`) || strings.Contains(value, "'''") {
		return "", false
	}
	lines[at.Line-1] = key + "= false"
	return strings.Join(lines, "\n"), true
}

// enclosingRule names the rule that the last of the lines is in, if its name comes before.
func enclosingRule(lines []string) string {
	name := ""
	for i := len(lines) - 1; i >= 0; i-- {
		line := strings.TrimSpace(lines[i])
		key, value, _ := strings.Cut(line, "=")
		switch parts := strings.Split(value, `"`); {
		case strings.HasPrefix(line, "[[rule]]") && name != "":
			return fmt.Sprintf("rule %q", name)
		case strings.HasPrefix(line, "[[rule."):
			name = ""
		case strings.HasPrefix(line, "["):
			return ""
		case strings.TrimSpace(key) == "name" && len(parts) > 2:
			name = parts[1]
		}
	}
	return ""
}

// explainSyntax names the habit behind a syntax error, where the line shows one.
func explainSyntax(line, message string) string {
	key, value, assigns := strings.Cut(line, "=")
	key = strings.TrimSpace(key)
	value, _, _ = strings.Cut(value, " #")
	value = strings.TrimSpace(value)
	looksLike := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(value) }
	switch {
	case !utf8.ValidString(line):
		return "this line is not UTF-8; save the file as UTF-8"
	case strings.Contains(message, "already"):
		return message
	case strings.Contains(line, "\r"):
		return "a line ends in a carriage return alone; save the file with Unix (LF) or Windows (CRLF) line ends"
	case strings.HasPrefix(key, "```"):
		return "this is a Markdown fence, copied with the example; remove the line"
	case strings.ContainsAny(line, "“”„‘’"):
		return `this line has curly quotes, as word processors make them; type straight ones (")`
	case strings.ContainsAny(line, "\u00a0\u202f\u200b\uFEFF"):
		return "this line has a non-breaking or invisible space, as text pasted from a web page may; type it again"
	case strings.IndexAny(value, "–—−") == 0:
		return "this number begins with a typographic dash; type a plain minus (-)"
	case strings.Contains(message, "escape") && strings.Contains(value, `\`):
		return `a backslash between double quotes begins an escape; write a path with / and other text in 'single quotes'`
	case strings.Contains(line, "password") || strings.Contains(line, "broker") || strings.Contains(line, "://"):
		// The library's message would quote part of the line, which may hold a password.
		return `expected key = "value", with the value in straight quotes`
	case strings.HasPrefix(key, ";") || strings.HasPrefix(key, "//"):
		return "a comment begins with #"
	case !assigns:
		return message
	case looksLike(`^-?\d+,\d+$`):
		return fmt.Sprintf("a number has a decimal point and no commas: is %s meant to be %s?", value, strings.Replace(value, ",", ".", 1))
	case looksLike(`^(?i:true|false|yes|no|on|off)$`):
		return "write true or false, in lower case"
	case looksLike(`^([\d.]+ ?(ms|[smhd]|min))+$|^\d+\+$|^\pL[^"']*$`):
		return fmt.Sprintf("the value needs quotes: %s = %q", key, value)
	case looksLike(`^"[^"]*"[^"]+".*"$`):
		return fmt.Sprintf("quotes inside quotes end the text early; put single ones around it: %s = '%s'", key, value[1:len(value)-1])
	}
	return message
}
