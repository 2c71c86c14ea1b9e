package repo

import (
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 300) }
