package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheGPUIsWithoutTheScreen(t *testing.T) {
	dev := t.TempDir()
	if _, _, err := findGPUs(dev); err == nil {
		t.Error("an empty /dev has a GPU")
	}
	_ = os.Mkdir(dev+"/dri", 0o700)
	for _, name := range []string{"nvidia0", "nvidia-modeset", "dri/card0", "dri/renderD128", "sda"} {
		_ = os.WriteFile(filepath.Join(dev, name), nil, 0o600)
	}
	if got, _, _ := findGPUs(dev); !slices.Equal(got, []string{dev + "/nvidia0", dev + "/dri/renderD128"}) {
		t.Errorf("got %v", got)
	}
}
