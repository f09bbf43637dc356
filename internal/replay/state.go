package replay

import (
	"bytes"
	"fmt"

	"edgecep/detect"
	"edgecep/internal/pipeline"
	"edgecep/persist"
)

const (
	gatewayKey                     = "g"
	noticeDamage detect.NoticeKind = "state_damaged"
)

// stateFile is the file that --state names. Without one its store is nil, and it holds and saves nothing.
type stateFile struct {
	store *persist.Store
	// gateway is saved because it is part of alerts' ids.
	gateway string
	// others are a live agent's records, such as its queued alerts, which are saved again as they are.
	others [][2][]byte
}

func openState(path string, tally *tally) (*stateFile, error) {
	if path == "" {
		return &stateFile{}, nil
	}
	store, err := persist.Open(path, persist.Options{})
	if err != nil {
		return nil, err
	}
	if damage := store.Damage(); damage != nil {
		tally.notice(noticeDamage, 1, damage.String)
	}
	return &stateFile{store: store}, nil
}

// load returns the pipeline's records, and notes the rest.
func (f *stateFile) load() pipeline.Records {
	if f.store == nil {
		return nil
	}
	for key, value := range f.store.Records() {
		if string(key) == gatewayKey {
			f.gateway = string(value)
		} else if key[0] != 'd' && key[0] != 'i' {
			f.others = append(f.others, [2][]byte{bytes.Clone(key), append([]byte{}, value...)})
		}
	}
	return f.store.Records()
}

func (f *stateFile) save(p *pipeline.Pipeline) error {
	if f.store == nil {
		return nil
	}
	others := func(yield func(key, value []byte) bool) {
		for _, record := range f.others {
			if !yield(record[0], record[1]) {
				return
			}
		}
		if f.gateway != "" {
			yield([]byte(gatewayKey), []byte(f.gateway))
		}
	}
	if err := f.store.Replace(others, p.Snapshot()); err != nil {
		return fmt.Errorf("the state was not saved: %w", err)
	}
	return nil
}

func (f *stateFile) close() error {
	if f.store == nil {
		return nil
	}
	return f.store.Close()
}
