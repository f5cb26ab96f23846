package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A Spelling says how an engine's flags can be written.
type Spelling struct {
	Aliases     map[string]string // other names of a flag
	underscores bool              // the engine reads _ in a flag's name as -
	Abbreviated bool              // the engine takes any beginning of a flag that is no other's
	SplitEquals bool              // the engine does not take --flag=value
	Dotted      bool              // --flag.key=value sets a key of the flag's JSON object

	// opposites are the on/off flags that have a flag of the contrary meaning.
	opposites []Opposite
	// With negation, every on/off flag but the plain ones has the opposite --no-FLAG.
	negation bool
	plain    []string
	// OnOff are the flags that take the word on or off.
	OnOff []string
}

// An Opposite is a pair of flags that turn one thing on and off.
type Opposite struct {
	On, Off string
	Since   string // the release that brought Off, unless every one has it
}

// ParseSpelling reads the keys of a preset that describe its flags.
func ParseSpelling(p *yamlnode.Fields) Spelling {
	s := Spelling{
		Aliases:     map[string]string{},
		underscores: p.Get("underscores").Bool(),
		Abbreviated: p.Get("abbreviated").Bool(),
		SplitEquals: p.Get("split-equals").Bool(),
		Dotted:      p.Get("dotted").Bool(),
		OnOff:       p.Get("on-off").Strings(),
	}
	for _, pair := range p.Get("aliases").Pairs() {
		s.Aliases[pair.Key.Scalar()] = pair.Value.Text()
	}
	for _, pair := range p.Get("opposites").Pairs() {
		s.opposites = append(s.opposites, Opposite{On: pair.Key.Scalar(), Off: pair.Value.Text()})
	}
	for _, release := range p.Get("opposites-since").Pairs() {
		for _, pair := range release.Value.Pairs() {
			s.opposites = append(s.opposites, Opposite{pair.Key.Scalar(), pair.Value.Text(), release.Key.Scalar()})
		}
	}
	if plain := p.Get("negation-except"); plain != nil {
		s.negation, s.plain = true, plain.Strings()
	}
	return s
}

var flagPattern = regexp.MustCompile(`^--?[A-Za-z]`)

// IsFlag reports whether a word of a command is a flag, and not a value.
func IsFlag(word string) bool { return flagPattern.MatchString(word) }

// FlagValues returns what follows a flag, however it is attached.
func FlagValues(words []string) []string {
	if _, value, ok := strings.Cut(words[0], "="); ok {
		return append([]string{value}, words[1:]...)
	}
	return words[1:]
}

// Flag returns the usual spelling of the flag in word, or "" if it holds none.
// A flag and its opposite are one flag; [Spelling.TurnsOff] tells them apart.
func (s Spelling) Flag(word string) string {
	name, _ := s.read(word)
	return name
}

// TurnsOff reports whether word is the opposite of the flag that [Spelling.Flag]
// returns for it, as --no-enable-prefix-caching is.
func (s Spelling) TurnsOff(word string) bool {
	_, off := s.read(word)
	return off
}

// Negates reports whether the engine has --no-FLAG for this flag, if that is an on/off one.
func (s Spelling) Negates(flag string) bool {
	return s.negation && !s.TurnsOff(flag) && !slices.Contains(s.plain, flag)
}

func (s Spelling) read(word string) (flag string, off bool) {
	if !IsFlag(word) {
		return "", false
	}
	flag = s.usual(word)
	for _, o := range s.opposites {
		if s.usual(o.Off) == flag {
			return s.usual(o.On), true
		}
	}
	if rest, ok := strings.CutPrefix(flag, "--no-"); ok && s.negation {
		return "--" + rest, true
	}
	return flag, false
}

// usual returns the usual name of the flag in word, without regard to opposites.
func (s Spelling) usual(word string) string {
	name, _, _ := strings.Cut(word, "=")
	if head, _, _ := strings.Cut(name, "."); s.underscores {
		name = strings.ReplaceAll(head, "_", "-") + name[len(head):]
	}
	head, _, _ := strings.Cut(name, ".")
	if usual, ok := s.Aliases[head]; ok {
		return usual + name[len(head):]
	}
	return cmp.Or(s.sizeFlag(name), name)
}

// sizeFlag returns the flag of a parallel size that name abbreviates, or "". Such a
// flag must be known in every spelling, because its value labels the point.
func (s Spelling) sizeFlag(name string) (flag string) {
	if !s.Abbreviated || !strings.HasPrefix(name, "--") {
		return ""
	}
	for alias, usual := range s.Aliases {
		if !strings.HasSuffix(usual, "-size") || !strings.HasPrefix(alias, name) && !strings.HasPrefix(usual, name) {
			continue
		}
		if flag != "" && flag != usual {
			return ""
		}
		flag = usual
	}
	return flag
}

// Switched returns the words that make an on/off flag true or false. There are
// none if the flag is false when it is left out. has says whether the engine has
// an opposite that only later releases have.
func (s Spelling) Switched(word string, on bool, has func(Opposite) bool) []string {
	flag, isOpposite := s.read(word)
	i := slices.IndexFunc(s.opposites, func(o Opposite) bool { return s.usual(o.On) == flag && (o.Since == "" || has(o)) })
	switch {
	case s.Dotted && strings.Contains(flag, ".") && on:
		return []string{word, "true"}
	case s.Dotted && strings.Contains(flag, "."):
		return []string{word, "false"}
	case slices.Contains(s.OnOff, flag) && on:
		return []string{word, "on"}
	case slices.Contains(s.OnOff, flag):
		return []string{word, "off"}
	case on:
		return []string{word}
	case i >= 0 && isOpposite:
		return []string{s.opposites[i].On}
	case i >= 0:
		return []string{s.opposites[i].Off}
	case isOpposite:
		return []string{flag}
	case s.negation && !slices.Contains(s.plain, flag):
		return []string{"--no-" + strings.TrimLeft(flag, "-")}
	}
	return nil
}

// Without returns the words less these flags, and the value that follows each.
func (s Spelling) Without(words, flags []string) (kept []string) {
	for i := 0; i < len(words); i++ {
		if flag := s.Flag(words[i]); flag == "" || !slices.ContainsFunc(flags, func(f string) bool { return s.Flag(f) == flag }) {
			kept = append(kept, words[i])
		} else if !strings.Contains(words[i], "=") && i+1 < len(words) && !IsFlag(words[i+1]) {
			i++
		}
	}
	return kept
}
