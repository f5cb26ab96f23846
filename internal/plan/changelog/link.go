package changelog

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// placeholder stands for the number of a pull request that has none yet.
const placeholder = "XXX"

// links is what the link of a new entry must be.
type links struct {
	prefix string // all of a link before its number; "" if the repository is unknown
	pr     int    // 0 if unknown
}

var linkForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(https?://\S+?/(?:pull|pulls|merge_requests|pull-requests)/)(\d+|XXX)(\S*)$`)
})

// splitLink returns a link's prefix, its number as written, and what follows.
func splitLink(link string) (prefix, number, rest string) {
	if m := linkForm().FindStringSubmatch(link); m != nil {
		return m[1], m[2], m[3]
	}
	return "", "", ""
}

// commonestPrefix returns the prefix of most links, the later one on a tie.
func commonestPrefix(f *file) string {
	counts, best := map[string]int{}, ""
	for _, b := range f.blocks {
		prefix := strings.TrimRight(b.writtenLink(), "0123456789X")
		if counts[prefix] == 0 {
			if known, _, _ := splitLink(prefix + "1"); known == "" || known != prefix {
				continue
			}
		}
		counts[prefix]++
		if counts[prefix] >= counts[best] {
			best = prefix
		}
	}
	return best
}

// prefixOfRepository returns the prefix of links into a repository, given as
// OWNER/NAME on GitHub or by any address that git takes. A user name or a
// password in the address is dropped. GitHub's links have /pull/ and Gitea's /pulls/.
// An address may end in either; otherwise a host that is not named as GitHub's is Gitea's.
func prefixOfRepository(address string) string {
	switch host, path, scp := strings.Cut(address, ":"); {
	case !scp && strings.Count(address, "/") == 1 && !strings.ContainsAny(address[:1], "./~"):
		address = "https://github.com/" + address
	case scp && !strings.HasPrefix(path, "//"):
		address = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || strings.Trim(u.Path, "/") == "" {
		return ""
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		u.Scheme, u.Host = "https", u.Hostname()
	}
	path := strings.TrimSuffix(strings.Trim(u.EscapedPath(), "/"), ".git")
	repository := u.Scheme + "://" + u.Host + "/" + path
	switch {
	case strings.Count(path, "/") > 1 && (strings.HasSuffix(path, "/pull") || strings.HasSuffix(path, "/pulls")):
		return repository + "/"
	case strings.Contains(u.Host, "github") || strings.HasSuffix(u.Host, ".ghe.com"):
		return repository + "/pull/"
	}
	return repository + "/pulls/"
}

// samePrefix reports whether two prefixes lead into one repository. Only on
// github.com is it certain which of /pull/ and /pulls/ is right.
func samePrefix(a, b string) bool {
	plural := func(prefix string) string { return strings.Replace(prefix, "/pull/", "/pulls/", 1) }
	return a == b || !strings.HasPrefix(a, "https://github.com/") && plural(a) == plural(b)
}

// wanted returns the link for a new entry: a placeholder if it cannot be known.
func (l links) wanted() string {
	if l.prefix == "" || l.pr == 0 {
		return l.prefix + placeholder
	}
	return l.prefix + strconv.Itoa(l.pr)
}

func (l links) isPlaceholder(link string) bool {
	prefix, number, rest := splitLink(link)
	return link == placeholder || number == placeholder && rest == "" && samePrefix(prefix, cmp.Or(l.prefix, prefix))
}

// fault says what is wrong with a link that should name a pull request, or "".
func (l links) fault(link string) string {
	prefix, number, rest := splitLink(link)
	switch {
	case link == placeholder || number == placeholder:
		return "has no number"
	case prefix == "":
		return "is not the address of a pull request"
	case l.prefix != "" && !samePrefix(prefix, l.prefix):
		return "does not start with " + l.prefix
	case rest != "":
		return fmt.Sprintf("has %q after the number", rest)
	case number[0] == '0':
		return "names no pull request: numbers start at 1"
	case l.pr != 0 && number != strconv.Itoa(l.pr):
		return fmt.Sprintf("names pull request %s, but this is %d", number, l.pr)
	}
	return ""
}

// repaired returns the link that the author must have meant, or link itself.
// The number of another pull request may mean that the entry is someone else's
// and the base is stale, so it is replaced only if no new entry has another link.
func (l links) repaired(link string, onlyLink bool) string {
	prefix, number, _ := splitLink(link)
	if l.prefix == "" {
		l.prefix = prefix
	}
	numbered := prefix != "" && number != placeholder && number[0] != '0'
	switch {
	case l.fault(link) == "", l.pr == 0 && l.isPlaceholder(link):
		return link
	case prefix == "" && strings.ContainsAny(strings.TrimPrefix(link, l.prefix), " \n/123456789"):
		return link // it says more than "TBD" does
	case !numbered, l.pr != 0 && (onlyLink || number == strconv.Itoa(l.pr)):
		return l.wanted()
	case samePrefix(prefix, l.prefix):
		return prefix + number
	}
	return link
}
