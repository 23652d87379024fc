// Package suggest finds the name that a misspelt word was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Hint ends an error message about an unknown word. It is `; did you mean "name"?`
// for the nearest of the names, and empty when none is near.
func Hint(word string, names []string) string {
	if name, ok := Nearest(word, names); ok {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

// Nearest returns the name most like word, ignoring case, if any is near enough to be a slip.
// The order of the names does not matter.
func Nearest(word string, names []string) (nearest string, ok bool) {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	// Past one slip in three letters, a suggestion misleads more often than it helps.
	fewest := (length+1)/3 + 1
	for _, name := range slices.Sorted(slices.Values(names)) {
		if gap := utf8.RuneCountInString(name) - length; gap <= -fewest {
			continue
		}
		if n := slips(word, strings.ToLower(name)); n < fewest {
			nearest, ok, fewest = name, true, n
		}
	}
	return nearest, ok
}

// slips is the edit distance, except that two swapped neighbours, or a name cut short, count as one.
func slips(word, name string) int {
	const shortestStem = 3
	n := levenshtein.ComputeDistance(word, name)
	if n == 2 && slices.Equal(letters(word), letters(name)) ||
		n > 1 && len(word) >= shortestStem && strings.HasPrefix(name, word) {
		return 1
	}
	return n
}

func letters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
