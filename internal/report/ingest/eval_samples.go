package ingest

import "encoding/json"

// FlexibleScore is the key in [Scores.Metrics] of the score that takes an answer in any form.
const FlexibleScore = "em_flexible"

// ReadSamples returns the questions of an eval that has samples.
func (e Eval) ReadSamples() (samples []Sample, err error) {
	data, err := e.Samples.Read()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &samples)
	return samples, err
}
