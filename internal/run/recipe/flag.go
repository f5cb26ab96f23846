package recipe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A spelling says how an engine's flags can be written.
type spelling struct {
	aliases     map[string]string // other names of a flag
	underscores bool              // the engine reads _ in a flag's name as -
	abbreviated bool              // the engine takes any beginning of a flag that is no other's
	splitEquals bool              // the engine does not take --flag=value
	dotted      bool              // --flag.key=value sets a key of the flag's JSON object

	// opposites are the on/off flags that have a flag of the contrary meaning.
	opposites []opposite
	// With negation, every on/off flag but the plain ones has the opposite --no-FLAG.
	negation bool
	plain    []string
	// onOff are the flags that take the word on or off.
	onOff []string
}

type opposite struct {
	on, off string
	since   string // the release that brought off, unless every one has it
}

func parseSpelling(p *yamlnode.Fields) spelling {
	s := spelling{
		aliases:     map[string]string{},
		underscores: p.Get("underscores").Bool(),
		abbreviated: p.Get("abbreviated").Bool(),
		splitEquals: p.Get("split-equals").Bool(),
		dotted:      p.Get("dotted").Bool(),
		onOff:       p.Get("on-off").Strings(),
	}
	for _, pair := range p.Get("aliases").Pairs() {
		s.aliases[pair.Key.Scalar()] = pair.Value.Text()
	}
	for _, pair := range p.Get("opposites").Pairs() {
		s.opposites = append(s.opposites, opposite{on: pair.Key.Scalar(), off: pair.Value.Text()})
	}
	for _, release := range p.Get("opposites-since").Pairs() {
		for _, pair := range release.Value.Pairs() {
			s.opposites = append(s.opposites, opposite{pair.Key.Scalar(), pair.Value.Text(), release.Key.Scalar()})
		}
	}
	if plain := p.Get("negation-except"); plain != nil {
		s.negation, s.plain = true, plain.Strings()
	}
	return s
}

var flagPattern = regexp.MustCompile(`^--?[A-Za-z]`)

func isFlag(word string) bool { return flagPattern.MatchString(word) }

// values returns what follows a flag, however it is attached.
func values(words []string) []string {
	if _, value, ok := strings.Cut(words[0], "="); ok {
		return append([]string{value}, words[1:]...)
	}
	return words[1:]
}

// Flag returns the usual spelling of the flag in word, or "" if it holds none.
// A flag and its opposite are one flag; [Preset.TurnsOff] tells them apart.
func (p Preset) Flag(word string) string {
	name, _ := p.read(word)
	return name
}

// TurnsOff reports whether word is the opposite of the flag that [Preset.Flag]
// returns for it, as --no-enable-prefix-caching is.
func (p Preset) TurnsOff(word string) bool {
	_, off := p.read(word)
	return off
}

// Negates reports whether the engine has --no-FLAG for this flag, if that is an on/off one.
func (p Preset) Negates(flag string) bool {
	return p.negation && !p.TurnsOff(flag) && !slices.Contains(p.plain, flag)
}

func (s spelling) read(word string) (flag string, off bool) {
	if !isFlag(word) {
		return "", false
	}
	flag = s.usual(word)
	for _, o := range s.opposites {
		if s.usual(o.off) == flag {
			return s.usual(o.on), true
		}
	}
	if rest, ok := strings.CutPrefix(flag, "--no-"); ok && s.negation {
		return "--" + rest, true
	}
	return flag, false
}

// usual returns the usual name of the flag in word, without regard to opposites.
func (s spelling) usual(word string) string {
	name, _, _ := strings.Cut(word, "=")
	if head, _, _ := strings.Cut(name, "."); s.underscores {
		name = strings.ReplaceAll(head, "_", "-") + name[len(head):]
	}
	head, _, _ := strings.Cut(name, ".")
	if usual, ok := s.aliases[head]; ok {
		return usual + name[len(head):]
	}
	return cmp.Or(s.sizeFlag(name), name)
}

// sizeFlag returns the flag of a parallel size that name abbreviates, or "". Such a
// flag must be known in every spelling, because its value labels the point.
func (s spelling) sizeFlag(name string) (flag string) {
	if !s.abbreviated || !strings.HasPrefix(name, "--") {
		return ""
	}
	for alias, usual := range s.aliases {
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

// switched returns the words that make an on/off flag true or false. There are
// none if the flag is false when it is left out. has says whether the engine has
// an opposite that only later releases have.
func (s spelling) switched(word string, on bool, has func(opposite) bool) []string {
	flag, isOpposite := s.read(word)
	i := slices.IndexFunc(s.opposites, func(o opposite) bool { return s.usual(o.on) == flag && (o.since == "" || has(o)) })
	switch {
	case s.dotted && strings.Contains(flag, ".") && on:
		return []string{word, "true"}
	case s.dotted && strings.Contains(flag, "."):
		return []string{word, "false"}
	case slices.Contains(s.onOff, flag) && on:
		return []string{word, "on"}
	case slices.Contains(s.onOff, flag):
		return []string{word, "off"}
	case on:
		return []string{word}
	case i >= 0 && isOpposite:
		return []string{s.opposites[i].on}
	case i >= 0:
		return []string{s.opposites[i].off}
	case isOpposite:
		return []string{flag}
	case s.negation && !slices.Contains(s.plain, flag):
		return []string{"--no-" + strings.TrimLeft(flag, "-")}
	}
	return nil
}

// Without returns the words less these flags, and the value that follows each.
func (p Preset) Without(words, flags []string) (kept []string) {
	for i := 0; i < len(words); i++ {
		if flag := p.Flag(words[i]); flag == "" || !slices.ContainsFunc(flags, func(f string) bool { return p.Flag(f) == flag }) {
			kept = append(kept, words[i])
		} else if !strings.Contains(words[i], "=") && i+1 < len(words) && !isFlag(words[i+1]) {
			i++
		}
	}
	return kept
}
