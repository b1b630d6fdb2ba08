package git_test

import (
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }
