// Package must ends a test whose set-up has failed.
package must

// Do panics on an error.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Get is [Do] for a call that also returns a value.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}
