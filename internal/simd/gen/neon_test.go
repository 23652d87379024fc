package main

import (
	encoding "encoding/binary"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

func TestWordsDecodeToTheirMnemonics(t *testing.T) {
	text := string(must(os.ReadFile("../neon_arm64.s")))
	words := regexp.MustCompile(`WORD \$(\w+) // (.*)`).FindAllStringSubmatch(text, -1)
	if len(words) == 0 || len(words) != strings.Count(text, "WORD") {
		t.Fatalf("%d of %d words have a mnemonic", len(words), strings.Count(text, "WORD"))
	}
	for _, word := range words {
		decoded, err := arm64asm.Decode(encoding.LittleEndian.AppendUint32(nil, uint32(must(strconv.ParseUint(word[1], 0, 32)))))
		if got := arm64asm.GNUSyntax(decoded); err != nil || got != word[2] {
			t.Fatalf("%s decodes to %q, with error %v", word[0], got, err)
		}
	}
}

func TestReservedRegistersAreLeftAlone(t *testing.T) {
	if used := regexp.MustCompile(`\b(R1[678]|R2[789]|R30)\b`).Find(must(os.ReadFile("../neon_arm64.s"))); used != nil {
		t.Errorf("the assembly uses %s", used)
	}
}
