package test

import (
	"testing"

	"edgecep/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
