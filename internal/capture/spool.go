package capture

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const spoolInMemory = 4 << 20

// Spool keeps bytes to be read again: in memory while they are few, then in a temporary file.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func (s *Spool) Write(data []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(data) <= spoolInMemory {
		s.memory = append(s.memory, data...)
	} else if err := s.spill(data); err != nil {
		return 0, fmt.Errorf("%w; set TMPDIR to a folder with room for the input", err)
	}
	s.size += int64(len(data))
	return len(data), nil
}

func (s *Spool) spill(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "edgecep-"); err != nil {
			return err
		}
		// With no name, the file goes away even if the process is killed.
		_ = os.Remove(s.file.Name())
		if _, err = s.file.Write(s.memory); err != nil {
			return err
		}
		s.memory = nil
	}
	_, err = s.file.Write(data)
	return err
}

// Size is the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Section reads the bytes from start up to end.
func (s *Spool) Section(start, end int64) io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory[start:end])
	}
	return io.NewSectionReader(s.file, start, end-start)
}

// Close frees the temporary file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
	*s = Spool{}
}
