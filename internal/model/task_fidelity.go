package model

import "fmt"

// FidelityTask is the name of the eval that compares log-probabilities with a reference's.
const FidelityTask = "fidelity"

// A FidelityVerdict says whether a config answers as its reference does.
type FidelityVerdict string

// The verdicts.
const (
	FidelitySame      FidelityVerdict = "same"
	FidelityDiffers   FidelityVerdict = "differs"
	FidelityUndecided FidelityVerdict = "undecided"
)

// NoReference is the code of the reason why a recording was compared with nothing.
const NoReference = "no-reference"

// An Estimate is a value with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Fidelity is the comparison of a config's log-probabilities with a reference's.
type Fidelity struct {
	Verdict FidelityVerdict `json:"verdict"`
	// Reason is there for any verdict but same.
	Reason *Reason `json:"reason,omitempty"`
	// Tokens counts those that the config generated.
	Tokens int `json:"generated_tokens"`
	// Figures is absent if nothing could be compared.
	Figures *FidelityFigures `json:"figures,omitempty"`
	// ReferenceModel is the name under which the reference was served.
	ReferenceModel string `json:"reference_model,omitempty"`
	ReferenceBoots int    `json:"reference_boots,omitempty"`
}

// FidelityFigures are taken at the positions up to which two replies are equal.
type FidelityFigures struct {
	// Positions is their mean number in a pair of passes over the prompts.
	Positions int `json:"positions"`
	// Agreement is the share at which both chose the same token.
	Agreement Estimate `json:"agreement"`
	// Divergence is the mean KL divergence from the reference, in nats.
	Divergence Estimate `json:"divergence"`
	// LongDivergence is that of the long prompts alone.
	LongDivergence *Estimate `json:"long_divergence,omitempty"`
	// NoiseFloor is the largest divergence between two passes of the reference,
	// and NoiseAgreement the least agreement.
	NoiseFloor     float64 `json:"noise_floor"`
	NoiseAgreement float64 `json:"noise_agreement"`
	// Limit is the most divergence that counts as the same, and LongLimit that for the long prompts.
	Limit     float64 `json:"limit"`
	LongLimit float64 `json:"long_limit"`
}

// LacksOnlyReference reports whether the answers were recorded well, and compared with nothing.
func (f *Fidelity) LacksOnlyReference() bool {
	return f != nil && f.Reason != nil && f.Reason.Code == NoReference
}

// String gives the verdict and its evidence in one line.
func (f Fidelity) String() string {
	if f.Reason != nil {
		return fmt.Sprintf("%s: %s", f.Verdict, f.Reason.Message)
	}
	if f.Figures == nil {
		return string(f.Verdict)
	}
	return fmt.Sprintf("%s: %s", f.Verdict, f.Figures)
}

// String sets the divergence beside the noise floor.
func (f FidelityFigures) String() string {
	d := f.Divergence
	return fmt.Sprintf("the divergence is %.2g (%.2g to %.2g), where the noise floor of %.2g allows %.2g", d.Value, d.Low, d.High, f.NoiseFloor, f.Limit)
}
