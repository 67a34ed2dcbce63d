package plugin

import (
	"math"
	"strings"
)

const maxKeyBytes = 64

// edits counts the letters that must be added, dropped, changed, or swapped with their neighbour.
func edits(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for k := range rows[i] {
			if i == 0 || k == 0 {
				rows[i][k] = i + k
				continue
			}
			changed := rows[i-1][k-1]
			if a[i-1] != b[k-1] {
				changed++
			}
			rows[i][k] = min(rows[i-1][k]+1, rows[i][k-1]+1, changed)
			if i > 1 && k > 1 && a[i-1] == b[k-2] && a[i-2] == b[k-1] {
				rows[i][k] = min(rows[i][k], rows[i-2][k-2]+1)
			}
		}
	}
	return rows[len(a)][len(b)]
}

// nearest gives the name that a misspelt key was meant to be, or "". A key is near if a third of
// its letters at most differ, or if one name begins the other.
func nearest(key string, known []string) (best string) {
	if len(key) > maxKeyBytes {
		return ""
	}
	fewest := math.MaxInt
	for _, name := range known {
		a, b := strings.ToLower(key), strings.ToLower(name)
		count, shorter := edits(a, b), min(len(a), len(b))
		begins := shorter >= 3 && a[:shorter] == b[:shorter]
		if (count*3 <= len(b) || begins) && count < fewest {
			best, fewest = name, count
		}
	}
	return best
}
