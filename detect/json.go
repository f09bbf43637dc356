package detect

import (
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"edgecep/detect/expr"
)

// FormatTime spells a time as alerts do.
func FormatTime(t Micros) string { return string(appendTime(nil, t)) }

func appendTime(to []byte, t Micros) []byte {
	return time.UnixMicro(t).UTC().AppendFormat(to, time.RFC3339Nano)
}

// AppendJSON appends the alert as it is published. Its id and gateway always come first.
func (a *Alert) AppendJSON(to []byte) []byte {
	to = appendString(append(to, `{"id":`...), a.ID)
	to = AppendGateway(to, a.Gateway)
	to = appendString(append(to, `,"rule":`...), a.Rule)
	to = appendString(append(to, `,"key":`...), a.Key)
	to = appendString(append(to, `,"kind":`...), string(a.Kind))
	to = appendString(append(to, `,"severity":`...), a.Severity.String())
	to = append(appendTime(append(to, `,"time":"`...), a.Time), '"')
	to = appendString(append(to, `,"message":`...), a.Message)
	if a.Resolves != "" {
		to = appendString(append(to, `,"resolves":`...), a.Resolves)
	}
	if a.Reminds != "" {
		to = appendString(append(to, `,"reminds":`...), a.Reminds)
	}
	to = appendCount(to, `,"suppressed":`, a.Suppressed)
	if a.Approximate {
		to = append(to, `,"approximate":true`...)
	}
	if a.Assumed {
		to = append(to, `,"assumed":true`...)
	}
	to = a.appendSteps(to)
	if len(a.Values) > 0 {
		to = appendValues(append(to, `,"values":`...), a.Values)
	}
	if len(a.Counts) > 0 {
		to = appendValues(append(to, `,"counts":`...), a.Counts)
	}
	return append(appendCount(to, `,"other_keys":`, a.OtherKeys), '}')
}

// AppendGateway appends the part of an alert's JSON that follows its id and names its gateway, if it has a name.
func AppendGateway(to []byte, gateway string) []byte {
	if gateway == "" {
		return to
	}
	return appendString(append(to, `,"gateway":`...), gateway)
}

func (a *Alert) appendSteps(to []byte) []byte {
	var omitted []NamedValue
	to = append(to, `,"steps":{`...)
	for i, step := range a.Steps {
		to = append(appendString(appendComma(to, i), step.Name), ":["...)
		for j, r := range step.Readings {
			to = appendString(append(appendComma(to, j), `{"device":`...), r.Device)
			to = appendTime(append(to, `,"time":"`...), r.Time)
			to = append(appendValues(append(to, `","fields":`...), r.Fields), '}')
		}
		to = append(to, ']')
		if step.Omitted > 0 {
			omitted = append(omitted, NamedValue{step.Name, expr.Number(float64(step.Omitted))})
		}
	}
	if to = append(to, '}'); omitted != nil {
		to = appendValues(append(to, `,"omitted":`...), omitted)
	}
	return to
}

func appendComma(to []byte, index int) []byte {
	if index > 0 {
		return append(to, ',')
	}
	return to
}

func appendCount(to []byte, label string, count int) []byte {
	if count == 0 {
		return to
	}
	return strconv.AppendInt(append(to, label...), int64(count), 10)
}

func appendValues(to []byte, values []NamedValue) []byte {
	to = append(to, '{')
	for i := range values {
		to = append(appendString(appendComma(to, i), values[i].Name), ':')
		switch value := values[i].Value; {
		case value.Kind == expr.KindText:
			to = appendString(to, value.Text)
		case value.Kind == expr.KindBool:
			to = strconv.AppendBool(to, value.Num != 0)
		case expr.Number(value.Float()).Known():
			to = appendNumber(to, value.Num)
		default:
			to = append(to, "null"...)
		}
	}
	return append(to, '}')
}

func appendNumber(to []byte, n float64) []byte {
	if size := math.Abs(n); size >= 1e21 || size < 1e-6 && size != 0 {
		return strconv.AppendFloat(to, n, 'e', -1, 64)
	}
	return strconv.AppendFloat(to, n, 'f', -1, 64)
}

// appendString also escapes the controls that JSON allows, since alerts are often read on a terminal.
func appendString(to []byte, text string) []byte {
	const digits = "0123456789abcdef"
	to = append(to, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			to = append(to, '\\', byte(r))
		case r >= ' ' && r < 0x7f:
			to = append(to, byte(r))
		case r < 0xa0:
			to = append(to, '\\', 'u', '0', '0', digits[r>>4], digits[r&0xf])
		default:
			to = utf8.AppendRune(to, r)
		}
	}
	return append(to, '"')
}
