package main

import (
	"bytes"
	"fmt"
	"log"
	mathbits "math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// avo knows no arm64 instructions, but its register allocator needs to know only what each
// reads and writes. So an instruction is its text, with a placeholder for each register's number.
// avo hands out R0 to R15 and all 32 vector registers. With the three below, that stays clear
// of R18 (the platform's), R27 (the assembler's), R28 (the goroutine) and R29 (the frame pointer).
const (
	addressScratch = "R19"
	valueScratch   = "R20"
	tableBase      = "R21"

	savedLinkSize = 8 // Locals lie above the saved link register.
)

var placeholder = regexp.MustCompile(`\{([rwu])(\d+)\}`)

func read(r operand.Op) string    { return fmt.Sprintf("{r%d}", r.(reg.Register).ID()) }
func written(r operand.Op) string { return fmt.Sprintf("{w%d}", r.(reg.Register).ID()) }
func updated(r operand.Op) string { return fmt.Sprintf("{u%d}", r.(reg.Register).ID()) }

func placeholderID(match []string) reg.ID { return reg.ID(must(strconv.ParseUint(match[2], 10, 32))) }

func newInstruction(format string, arguments ...any) *ir.Instruction {
	i := &ir.Instruction{Opcode: fmt.Sprintf(format, arguments...)}
	for _, match := range placeholder.FindAllStringSubmatch(i.Opcode, -1) {
		id := placeholderID(match)
		r := reg.NewVirtual(id.Index(), id.Kind(), reg.S64)
		i.Operands = append(i.Operands, r)
		if match[1] != "w" {
			i.Inputs = append(i.Inputs, r)
		}
		if match[1] != "r" {
			i.Outputs = append(i.Outputs, r)
		}
	}
	return i
}

func emit(format string, arguments ...any) { ctx.Instruction(newInstruction(format, arguments...)) }

// branch emits text, which ends where the label goes.
func branch(text string, to operand.LabelRef) {
	i := newInstruction("%s %s", text, to)
	i.Operands, i.IsBranch, i.IsConditional = []operand.Op{to}, true, text != "JMP"
	ctx.Instruction(i)
}

// baseAndOffset returns m without an index, which it adds to the base first.
func baseAndOffset(m operand.Mem) (base string, offset int) {
	switch {
	case m.Base == reg.StaticBase:
		return tableBase, m.Disp
	case m.Base == reg.StackPointer:
		return "RSP", m.Disp + savedLinkSize
	case m.Index == nil:
		return "R" + read(m.Base), m.Disp
	}
	emit("ADD R%s<<%d, R%s, %s", read(m.Index), mathbits.TrailingZeros8(m.Scale), read(m.Base), addressScratch)
	return addressScratch, m.Disp
}

// wordAt returns the operand that addresses the word at m.
func wordAt(m operand.Mem) string {
	switch {
	case m.Base == reg.FramePointer:
		return m.Asm()
	case m.Index != nil && m.Disp == 0 && m.Scale == 1:
		return fmt.Sprintf("(R%s)(R%s)", read(m.Base), read(m.Index))
	}
	base, offset := baseAndOffset(m)
	return fmt.Sprintf("%d(%s)", offset, base)
}

// sourceOperand returns a source as MOVD takes it.
func sourceOperand(source operand.Op) string {
	switch source := source.(type) {
	case operand.Mem:
		return wordAt(source)
	case reg.Register:
		return "R" + read(source)
	}
	return strings.Replace(source.Asm(), "+", "", 1)
}

// inRegister loads source unless it is a register.
func inRegister(source operand.Op) string {
	if operand.IsRegister(source) {
		return sourceOperand(source)
	}
	emit("MOVD %s, %s", sourceOperand(source), valueScratch)
	return valueScratch
}

func registerOrConstant(source operand.Op) string {
	if operand.IsMem(source) {
		return inRegister(source)
	}
	return sourceOperand(source)
}

func aarch64Integers() integerUnit {
	arithmetic := func(opcode string) func(source, dst operand.Op) {
		return func(source, dst operand.Op) { emit("%s %s, R%s", opcode, registerOrConstant(source), updated(dst)) }
	}
	jumps := [...]string{
		always: "JMP", ifEqual: "BEQ", ifNotEqual: "BNE",
		ifLess: "BLT", ifLessEqual: "BLE", ifGreater: "BGT", ifGreaterEqual: "BGE",
	}
	return integerUnit{
		add: arithmetic("ADD"), sub: arithmetic("SUBS"), and: arithmetic("AND"),
		shiftLeft: arithmetic("LSL"), shiftRight: arithmetic("LSR"),
		mul: func(source, dst operand.Op) { emit("MUL %s, R%s", inRegister(source), updated(dst)) },
		move: func(source, dst operand.Op) {
			if m, ok := dst.(operand.Mem); ok {
				emit("MOVD %s, %s", inRegister(source), wordAt(m))
			} else {
				emit("MOVD %s, R%s", sourceOperand(source), written(dst))
			}
		},
		address: func(source, dst operand.Op) {
			m := source.(operand.Mem)
			if m.Index != nil && m.Disp == 0 {
				emit("ADD R%s<<%d, R%s, R%s", read(m.Index), mathbits.TrailingZeros8(m.Scale), read(m.Base), written(dst))
			} else {
				emit("MOVD $%s, R%s", wordAt(m), written(dst))
			}
		},
		compare: func(a, b operand.Op) { emit("CMP %s, %s", registerOrConstant(b), inRegister(a)) }, // At most one is in memory.
		testBool: func(m operand.Mem) {
			emit("MOVBU %s, %s", wordAt(m), valueScratch)
			emit("CMP $0, %s", valueScratch)
		},
		storeBool: func(value bool, m operand.Mem) { emit("MOVB %s, %s", inRegister(boolByte(value)), wordAt(m)) },
		jump:      func(c condition, to operand.LabelRef) { branch(jumps[c], to) },
		prefetch: func(cacheLevel int, line operand.Mem) {
			base, offset := baseAndOffset(line)
			emit("PRFM %d(%s), PLDL%dKEEP", offset/wordSize*wordSize, base, cacheLevel)
		},
	}
}

func aarch64Function(body func()) {
	emit("MOVD $%s<>(SB), %s", tableName, tableBase)
	body()
	ctx.Instruction(&ir.Instruction{Opcode: "RET", IsTerminal: true})
}

func printAarch64(file *ir.File) []byte {
	var text bytes.Buffer
	for _, f := range file.Functions() {
		dropUnread(f)
		for _, step := range []func(*ir.Function) error{pass.LabelTarget, pass.CFG, pass.Liveness, pass.AllocateRegisters} {
			if err := step(f); err != nil {
				log.Fatalf("%s: %v", f.Name, err)
			}
		}
		fmt.Fprintf(&text, "\n// %s\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n", f.Stub(), f.Name, f.FrameBytes(), f.ArgumentBytes())
		for _, node := range f.Nodes {
			switch node := node.(type) {
			case ir.Label:
				fmt.Fprintf(&text, "\n%s:\n", node)
			case *ir.Instruction:
				fmt.Fprintf(&text, "\t%s\n", bind(node.Opcode, f.Allocation))
			}
		}
	}
	file.Sections = slices.DeleteFunc(file.Sections, func(s ir.Section) bool {
		_, printed := s.(*ir.Function)
		return printed
	})
	return append(printFile(file), text.Bytes()...)
}

// dropUnread removes the instructions that write only vector registers that nothing reads.
func dropUnread(f *ir.Function) {
	used := map[reg.ID]bool{}
	for _, i := range f.Instructions() {
		for _, r := range i.InputRegisters() {
			used[r.ID()] = true
		}
	}
	f.Nodes = slices.DeleteFunc(f.Nodes, func(node ir.Node) bool {
		i, ok := node.(*ir.Instruction)
		return ok && len(i.Outputs) > 0 && !slices.ContainsFunc(i.OutputRegisters(), func(r reg.Register) bool {
			return r.Kind() != reg.KindVector || used[r.ID()]
		})
	})
}

// bind fills in an instruction's register numbers, and puts those of a WORD into its encoding too.
func bind(text string, allocation reg.Allocation) string {
	var numbers []uint32
	text = placeholder.ReplaceAllStringFunc(text, func(name string) string {
		number := allocation[placeholderID(placeholder.FindStringSubmatch(name))].Index()
		numbers = append(numbers, uint32(number))
		return fmt.Sprint(number)
	})
	var encoding uint32
	if _, err := fmt.Sscanf(text, "WORD $%v", &encoding); err != nil {
		return text
	}
	for i, number := range numbers {
		encoding |= number << []int{0, 5, 16}[i] // The fields Rd, Rn and Rm.
	}
	_, mnemonic, _ := strings.Cut(text, " // ")
	return fmt.Sprintf("WORD $%#08x // %s", encoding, mnemonic)
}
