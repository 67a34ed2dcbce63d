// Command semver_oracle says what Masterminds/semver, the library inside Helm and Argo CD, chooses.
// It reads a JSON list of {constraint, tags} and prints, for each, the tags that tie for best.
// A constraint that the library rejects gives null.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/Masterminds/semver/v3"
)

type question struct {
	Constraint string
	Tags       []string
}

func choose(q question) []string {
	constraint, err := semver.NewConstraint(q.Constraint)
	if err != nil {
		return nil
	}
	var best *semver.Version
	winners := []string{}
	for _, tag := range q.Tags {
		version, err := semver.NewVersion(tag)
		switch {
		case err != nil || !constraint.Check(version):
		case best == nil || version.GreaterThan(best):
			best, winners = version, []string{tag}
		case version.Equal(best):
			winners = append(winners, tag)
		}
	}
	return winners
}

func main() {
	var questions []question
	if err := json.NewDecoder(os.Stdin).Decode(&questions); err != nil {
		log.Fatal(err)
	}
	answers := make([][]string, len(questions))
	for i, q := range questions {
		answers[i] = choose(q)
	}
	if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
		log.Fatal(err)
	}
}
