package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// set applies overrides of the form key.path=value, and returns the new root.
func (n *node) set(overrides []string) (root *node, err error) {
	root = n
	for _, override := range overrides {
		if root, err = root.override(override); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (n *node) override(override string) (*node, error) {
	path, text, ok := strings.Cut(override, "=")
	src := &source{name: "--set " + override, text: text, isOverride: true}
	at := place{src, 1, 1}
	steps := strings.Split(path, ".")
	if !ok || slices.Contains(steps, "") || len(steps) > maxDepth {
		return nil, at.errorf("write it as key.path=value")
	}
	value, err := parseTree(src)
	isCollection := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
	if isCollection && err != nil {
		return nil, err
	}
	// What the shell passed needs no YAML quoting: "-", "a: b" and "`0` / 2" are text.
	isQuoted := strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")
	if err != nil || !isCollection && !isQuoted && value.form != null {
		value = &node{place: at, form: scalar, text: text}
	}
	root, err := n.with(steps, value, at)
	if err != nil {
		return nil, at.errorf("%w", err)
	}
	return root, nil
}

// with puts value at a path below n.
func (n *node) with(steps []string, value *node, at place) (*node, error) {
	if len(steps) == 0 {
		value.key, value.keyAt = n.key, at
		return value, nil
	}
	i, err := strconv.Atoi(steps[0])
	if n.form == list && err == nil {
		if i < 0 || i >= len(n.children) {
			return nil, fmt.Errorf("%s has no item %d; it has %d, counted from 0", n.key, i, len(n.children))
		}
	} else {
		if n.form != mapping {
			n = n.asMapping()
		}
		if n.child(steps[0]) == nil {
			n.children = append(n.children, &node{place: at, form: null, key: steps[0], keyAt: at})
		}
		i = slices.Index(n.children, n.child(steps[0]))
	}
	n.children[i], err = n.children[i].with(steps[1:], value, at)
	return n, err
}

// shortForm is the key under which asMapping keeps a value such as the 50 of "slow: 50".
const shortForm = "\x00"

func (n *node) asMapping() *node {
	m := &node{place: n.place, form: mapping, key: n.key, keyAt: n.keyAt}
	if n.form != null {
		n.key = shortForm
		m.children = []*node{n}
	}
	return m
}
