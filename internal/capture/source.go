package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferBytes = 64 << 10
	// maxLineBytes leaves room for the escapes of a payload well above the default limit.
	maxLineBytes = 8 << 20
)

// errLongLine stands for a line that was skipped. Reading may go on.
var errLongLine = errors.New("the line is longer than 8 MiB")

// Source is the lines of one input, unpacked and decoded.
type Source struct {
	Format Format
	text   io.Reader
	seen   Spool
	in     *bufio.Reader
	ending byte
	number int
	long   []byte
	last   string
	again  bool
}

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Open opens the named input. Standard input, which may be waiting on a quiet broker, ends when ctx does.
func Open(ctx context.Context, name string, stdin io.Reader) (io.ReadCloser, error) {
	if name != Stdin {
		return os.Open(name)
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { _ = writer.Close() })
	go func() {
		defer stop()
		_, err := io.Copy(writer, stdin)
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// DisplayName returns what messages call an input.
func DisplayName(name string) string {
	if name == Stdin {
		return "stdin"
	}
	return name
}

// NewSource reads enough of input to tell its format.
func NewSource(input io.Reader) (*Source, error) {
	raw := bufio.NewReaderSize(input, bufferBytes)
	input = raw
	switch magic, _ := raw.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, err
		}
		input = unpacked
	case string(magic) == "PK\x03\x04" || string(magic) == "\xd0\xcf\x11\xe0":
		return nil, errors.New("this is a workbook or an archive; save or unpack it as CSV")
	}
	s := &Source{
		text:   transform.NewReader(input, unicode.BOMOverride(transform.Nop)),
		in:     bufio.NewReaderSize(nil, bufferBytes),
		ending: '\n',
	}
	if err := s.Look(s.identify); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Look lets look read from the first line on, and goes back there. It may be called until a line is read outside it.
func (s *Source) Look(look func() error) error {
	s.rewind(io.TeeReader(s.text, &s.seen))
	err := look()
	s.rewind(s.text)
	return err
}

func (s *Source) rewind(rest io.Reader) {
	s.in.Reset(io.MultiReader(s.seen.Section(0, s.seen.Size()), rest))
	s.number, s.again = 0, false
}

// Close frees what Look kept. It does not close the input.
func (s *Source) Close() { s.seen.Close() }

// Number is that of the latest line, from 1.
func (s *Source) Number() int { return s.number }

// Line returns the next line without its ending, or io.EOF. The text is valid until the next call.
func (s *Source) Line() (string, error) {
	if s.again {
		s.again = false
		s.number++
		return s.last, nil
	}
	line, err := s.in.ReadSlice(s.ending)
	if err != nil {
		if line, err = s.finishLine(line, err); err != nil {
			return "", err
		}
	}
	s.number++
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	s.last = Text(line)
	return s.last, nil
}

// unread makes Line return the latest line again.
func (s *Source) unread() {
	s.again = true
	s.number--
}

// finishLine completes a line that is longer than the buffer, or has no ending.
func (s *Source) finishLine(part []byte, err error) ([]byte, error) {
	s.long = append(s.long[:0], part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = s.in.ReadSlice(s.ending)
		if len(s.long) <= maxLineBytes {
			s.long = append(s.long, part...)
		}
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the compressed file is cut short")
	case err != nil && (!errors.Is(err, io.EOF) || len(s.long) == 0):
		return nil, err
	case len(s.long) > maxLineBytes:
		s.number++
		return nil, errLongLine
	}
	return s.long, nil
}

// Text views data as a string, without a copy. It is valid until data is changed.
func Text(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
