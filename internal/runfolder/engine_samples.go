package runfolder

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
)

// EngineSamplesFile lies in a point's folder, and has a row for each reading of each worker.
const EngineSamplesFile = "engine_samples.csv"

var sampleKeyColumns = []string{"time_unix", "worker", "role"}

// EngineSamplesPath returns the file with the samples of a point's engine.
func EngineSamplesPath(pointDir string) string { return filepath.Join(pointDir, EngineSamplesFile) }

// WriteEngineSamples writes the samples to path, and makes its folder. With no
// samples it removes the file, which would be of an earlier point.
func WriteEngineSamples(path string, samples []model.EngineSample) error {
	if len(samples) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	table := [][]string{slices.Concat(sampleKeyColumns, model.EngineSeries)}
	for _, s := range samples {
		row := []string{strconv.FormatFloat(s.TimeUnix, 'f', 3, 64), s.Worker, s.Role}
		for _, name := range model.EngineSeries {
			cell := ""
			if value, known := s.Values[name]; known {
				cell = strconv.FormatFloat(value, 'g', 9, 64)
			}
			row = append(row, cell)
		}
		table = append(table, row)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return WriteFile(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(table) })
}

// ReadEngineSamples reads what [WriteEngineSamples] wrote, within [MaxFileSize].
func ReadEngineSamples(path string) ([]model.EngineSample, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	samples, err := parseEngineSamples(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return samples, nil
}

func parseEngineSamples(data []byte) ([]model.EngineSample, error) {
	table := csv.NewReader(textfile.WithLF(bytes.NewReader(data)))
	header, err := table.Read()
	if err != nil || len(header) < len(sampleKeyColumns) || !slices.Equal(header[:len(sampleKeyColumns)], sampleKeyColumns) {
		return nil, errors.New("its first columns are not time_unix, worker and role")
	}
	var samples []model.EngineSample
	for {
		row, err := table.Read()
		if errors.Is(err, io.EOF) {
			return samples, nil
		}
		if err != nil {
			return nil, err
		}
		sample, err := parseEngineSample(header, row)
		if err != nil {
			line, _ := table.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		samples = append(samples, sample)
	}
}

// parseEngineSample passes over the columns that a later version may add.
func parseEngineSample(header, row []string) (model.EngineSample, error) {
	const largest = 1e15 // so that sums stay finite
	sample := model.EngineSample{Worker: row[1], Role: row[2], Values: map[string]float64{}}
	for i, cell := range row {
		isTime := i == 0
		if !isTime && (cell == "" || !slices.Contains(model.EngineSeries, header[i])) {
			continue
		}
		value, err := strconv.ParseFloat(cell, 64)
		inRange := value >= 0 && value <= largest
		switch {
		case err != nil || !inRange:
			return sample, fmt.Errorf("its %s is %.40q, which is no number of 0 or more", header[i], cell)
		case isTime:
			sample.TimeUnix = value
		default:
			sample.Values[header[i]] = value
		}
	}
	return sample, nil
}
