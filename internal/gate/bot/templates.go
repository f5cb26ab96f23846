package bot

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/review"
)

//go:embed templates/*.tmpl
var builtIn embed.FS

// Templates are the bot's wording, one set for each language. The first language
// is shown, and gives the commit status its text; the others are folded.
type Templates []*template.Template

var helpers = template.FuncMap{
	"code":  func(v any) string { return review.Code(fmt.Sprint(v)) },
	"prose": review.Prose,
	"count": diag.Count,
	"codes": func(texts []string) string {
		var parts []string
		for _, text := range texts[:min(len(texts), 12)] {
			parts = append(parts, review.Code(text))
		}
		if len(texts) > len(parts) {
			parts = append(parts, fmt.Sprint("+", len(texts)-len(parts)))
		}
		return strings.Join(parts, ", ")
	},
	"numbers": func(ids []int) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ") },
}

// Template returns the built-in templates of a language.
func Template(language string) ([]byte, error) {
	return builtIn.ReadFile("templates/" + language + ".tmpl")
}

// LoadTemplates reads the templates of some languages. LANGUAGE.tmpl in dir, which
// may be "", replaces the templates that it defines. Those that neither it nor
// the built-in language has are English.
func LoadTemplates(dir string, languages []string) (Templates, error) {
	if _, err := os.ReadDir(dir); dir != "" && err != nil {
		return nil, err
	}
	var all Templates
	for _, language := range languages {
		text, unknown := Template(language)
		if unknown != nil {
			text, _ = Template("en")
		}
		path := filepath.Join(dir, language+".tmpl")
		t := template.Must(template.New(path).Funcs(helpers).Parse(string(text)))
		own, err := []byte(nil), fs.ErrNotExist
		if dir != "" {
			own, err = os.ReadFile(path)
		}
		switch {
		case err == nil:
			if _, err = t.Parse(textfile.Text(own)); err == nil {
				err = checkTemplates(t)
			}
		case errors.Is(err, fs.ErrNotExist) && unknown == nil:
			err = nil
		case errors.Is(err, fs.ErrNotExist):
			err = diag.WithFix(fmt.Errorf("there are no templates for the language %q", language), "use en or zh, or give a folder that holds %s.tmpl", language)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	if len(all) == 0 {
		return nil, errors.New("the bot needs at least one language")
	}
	return all, nil
}

// checkTemplates finds, at the start, most names that a template gets wrong.
func checkTemplates(t *template.Template) error {
	p := page{Open: true, Step: stepSign, Plan: &planPage{}, Run: &runPage{}, SignOff: &reviewerSignOff{}, Changes: []change{{}}, Owners: []ownerGroup{{}}}
	_, err := Templates{t}.status(p)
	_, answerErr := Templates{t}.answer(answerPage{commandResult: &commandResult{}})
	_, _, spotErr := Templates{t}.spot(spotPage{Drops: []Drop{{}}})
	return errors.Join(err, answerErr, spotErr)
}

func render(t *template.Template, name string, data any) (string, error) {
	var b strings.Builder
	err := t.ExecuteTemplate(&b, name, data)
	return strings.TrimSpace(b.String()), err
}

// wording returns t, or English if t is a project's that has no words for the page's step.
func wording(t *template.Template, p page) *template.Template {
	next, err := render(t, "next", p)
	if err != nil || next != "" {
		return t
	}
	english, _ := Template("en")
	return template.Must(template.New("en").Funcs(helpers).Parse(string(english)))
}

func (w Templates) next(p page) (string, error) { return render(wording(w[0], p), "next", p) }

func (w Templates) headline(p page) (string, error) { return render(w[0], "headline", p) }

func (w Templates) status(p page) (string, error) {
	headline, headlineErr := w.headline(p)
	text, err := render(wording(w[0], p), "status", p)
	text, err = headline+"\n\n"+text, errors.Join(headlineErr, err)
	for _, t := range w[1:] {
		language, nameErr := render(t, "language", nil)
		other, otherErr := render(wording(t, p), "status", p)
		text, err = fmt.Sprintf("%s\n\n<details><summary>%s</summary>\n\n%s\n\n</details>", text, language, other), errors.Join(err, nameErr, otherErr)
	}
	if p.Checklist != "" {
		title, titleErr := render(w[0], "checklist", p)
		text, err = fmt.Sprintf("%s\n\n<details><summary>%s</summary>\n\n````\n%s\n\nCommit: %s\n````\n\n</details>", text, title, strings.TrimSpace(p.Checklist), p.Head), errors.Join(err, titleErr)
	}
	return text, err
}

func (w Templates) answer(a answerPage) (string, error) { return w.inEach("answer", a) }

func (w Templates) spot(p spotPage) (title, text string, err error) {
	title, titleErr := render(w[0], "spot-title", p)
	text, err = w.inEach("spot", p)
	return title, text, errors.Join(titleErr, err)
}

// inEach renders a template in one language after another.
func (w Templates) inEach(name string, data any) (string, error) {
	var parts []string
	for _, t := range w {
		text, err := render(t, name, data)
		if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n"), nil
}
