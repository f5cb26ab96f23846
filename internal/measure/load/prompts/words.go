package prompts

import "strings"

// words are each one token, after a space, in the usual tokenizers.
var words = strings.Fields(`
	the of and to in is that it was for on are as with his they at be this from
	have or by one had not but what all were when we there can an your which their said if
	do will each about how up out them then she many some so these would other into has more her
	two like him see time could no make than first been its who now people my made over did down
	only way find use may water long little very after words called just where most know get through back much
	before go good new write our used me man too any day same right look think also around another came
	come work three word must because does part even place well such here take why things help put years different
	away again off went old number great tell men say small every found still between name should home big give
	air line set own under read last never us left end along while might next sound below saw something thought
	both few those always looked show large often together asked house world going want school important until form food keep
	children feet land side without boy once animals life enough took four head above kind began almost live page got
	earth need far hand high year mother light parts country father let night following picture being study second eyes soon
	times story since white days ever paper hard near better best across during today others sure`)

// Words returns the common words, which the caller must not change.
func Words() []string { return words }

func joinWords(ids []int32, letters bool) string {
	var text strings.Builder
	text.Grow(6 * len(ids))
	for i, id := range ids {
		if i > 0 {
			text.WriteByte(' ')
		}
		if letters {
			text.WriteByte('a' + byte(id%26))
		} else {
			text.WriteString(words[id])
		}
	}
	return text.String()
}
