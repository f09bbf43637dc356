package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
)

// Standalone lets a command use this package outside `go test`. It runs f as a test is run, keeping builds of the
// binary in buildDir, and returns what f failed with.
func Standalone(ctx context.Context, buildDir string, f func(t testing.TB)) error {
	builds.dir = buildDir
	t := &standalone{ctx: ctx}
	runToExit(func() { f(t) })
	for _, cleanup := range slices.Backward(t.cleanups) {
		runToExit(cleanup)
	}
	return t.failure
}

// runToExit gives f a goroutine of its own, for Fatal to end.
func runToExit(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

// standalone is as much of a testing.TB as this package uses.
type standalone struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
	failure  error
}

func (t *standalone) Helper()                  {}
func (t *standalone) Context() context.Context { return t.ctx }
func (t *standalone) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }
func (t *standalone) TempDir() string          { return ShortDir(t) }
func (t *standalone) Failed() bool             { return t.failure != nil }
func (t *standalone) Fatal(args ...any)        { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *standalone) Fatalf(format string, args ...any) {
	t.failure = errors.Join(t.failure, fmt.Errorf(format, args...))
	runtime.Goexit()
}

func (t *standalone) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
