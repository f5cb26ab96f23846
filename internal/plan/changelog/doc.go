// Package changelog reads, checks, plans and repairs perf-changelog.yaml, whose
// new entries say which configs a change wants measured.
//
// A change has a base, which is a commit, and a head, which is a commit or the
// working tree. The base's file is history. The new entries are the head's less
// the base's, as multisets of values, so the answer never depends on how a text
// diff lines up. A correction is an old entry with another link.
//
// The file is cut into entries by its lines, and each entry is parsed alone and
// only if needed: one whose text is the same on both sides never is. So a long
// history costs little, one broken entry hides no other fault, and no fault of
// history can block a change. The price is that an alias cannot reach into
// another entry.
//
// [MakePlan] asks only that history has lost nothing. [Check] adds
// the rules on bytes, order and links that upstream states in
// utils/validate_perf_changelog.py. [Fix] writes history as the base has
// it and the new entries after it, and refuses where that would drop anything
// that a person wrote.
package changelog
