// Package throttle keeps a loop in a jail from filling the record with one refusal.
package throttle

import "time"

const (
	quiet      = 10 * time.Second
	remembered = 1000
)

// Repeats knows when each thing was last told. The zero value is ready, and is not safe for concurrent use.
type Repeats[K comparable] struct{ told map[K]time.Time }

// Admit reports whether to tell of key now, and if so takes it as told.
func (r *Repeats[K]) Admit(key K) bool {
	if time.Since(r.told[key]) < quiet {
		return false
	}
	if r.told == nil || len(r.told) == remembered {
		r.told = map[K]time.Time{}
	}
	r.told[key] = time.Now()
	return true
}
