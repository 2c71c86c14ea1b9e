package bpf

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/cilium/ebpf/btf"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

func TestGoMirrorsTheC(t *testing.T) {
	spec, err := loadLsm()
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]any{
		"tables": ruleset.Tables{}, "pattern": ruleset.Pattern{}, "place": ruleset.Place{}, "step": ruleset.Edge{}, "mark": ruleset.Mark{},
		"version": ruleset.Version{}, "destination": ruleset.Destination{}, "denial": ruleset.Header{},
	} {
		var c *btf.Struct
		if err := spec.Types.TypeByName(name, &c); err != nil {
			t.Fatal(err)
		}
		var inC, inGo []int
		for _, member := range c.Members {
			inC = append(inC, int(member.Offset.Bytes()))
		}
		for field := range reflect.TypeOf(value).Fields() {
			inGo = append(inGo, int(field.Offset))
		}
		if !slices.Equal(inC, inGo) || int(c.Size) != binary.Size(value) {
			t.Errorf("struct %s has %d bytes with fields at %v, and its mirror %d at %v", name, c.Size, inC, binary.Size(value), inGo)
		}
	}
	for name, want := range map[string]map[string]uint32{
		"act":    {"READ": uint32(ruleset.Read), "REMOVE": uint32(ruleset.Remove), "AIM": uint32(ruleset.Aim), "SEND": uint32(ruleset.Send)},
		"reason": {"FROZEN_FILE": uint32(ruleset.FrozenFile), "CROSSING": uint32(ruleset.Crossing), "UNLISTED_ADDRESS": uint32(ruleset.UnlistedAddress)},
	} {
		var c *btf.Enum
		if err := spec.Types.TypeByName(name, &c); err != nil {
			t.Fatal(err)
		}
		for constant, value := range want {
			if !slices.Contains(c.Values, btf.EnumValue{Name: constant, Value: uint64(value)}) {
				t.Errorf("%s is not %d in C", constant, value)
			}
		}
	}
	if steps, marks := spec.Maps[lsmMapSteps].MaxEntries, spec.Maps[lsmMapMarks].MaxEntries; steps < 2*ruleset.MaxSteps || marks < 2*ruleset.MaxMarks {
		t.Errorf("%d steps and %d marks do not hold two sets", steps, marks)
	}
}
