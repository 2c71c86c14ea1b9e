package state

import (
	"path"
	"slices"
	"strings"
)

func words(text string) []string { return strings.Fields(text) }

var (
	// caches are made by tools alone, so that git need not be asked.
	caches = words(`node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .gradle .turbo .parcel-cache .next .nuxt
		.svelte-kit .angular .dart_tool .hypothesis .nyc_output .ipynb_checkpoints .vite .zig-cache .terraform .pnpm-store bower_components .DS_Store`)
	// outputs are build output unless git tracks something in them.
	outputs          = words(`build _build dist out target obj coverage htmlcov venv tmp temp .tmp .cache cache .output .docusaurus _site storybook-static test-results playwright-report Pods DerivedData`)
	outputExtensions = words(`.o .a .so .dylib .obj .exe .pyc .pyo .class .log .tmp .temp .swp .orig .rej .bak .out .prof .pprof .test .tsbuildinfo .egg-info .map .pid .lock .sock .coverage`)

	databases      = words(`.db .sqlite .sqlite3 .duckdb .rdb .aof .mdb .ibd .tfstate .kdbx .dump`)
	dataExtensions = words(`.sql .csv .tsv .parquet .jsonl .h5 .npy .npz .pkl .pt .pth .ckpt .safetensors .gguf .xlsx .docx .ipynb`)
	dataFolders    = words(`data datasets dataset db database uploads media storage backup backups dumps volumes pgdata checkpoints models results secrets private`)
)

// IsCache reports whether a name is of something that only tools make.
func IsCache(name string) bool { return slices.Contains(caches, name) }

func isOutputFolder(name string) bool {
	return slices.Contains(caches, name) || slices.Contains(outputs, name) || strings.HasSuffix(name, ".egg-info") || strings.HasPrefix(name, "cmake-build-")
}

func hasPart(relative string, is func(string) bool) bool {
	return slices.ContainsFunc(strings.Split(relative, "/"), is)
}

// IsOutput judges a file that git does not track, by its path in the project.
func IsOutput(relative string) bool {
	return hasPart(relative, isOutputFolder) || slices.Contains(outputExtensions, path.Ext(relative)) || strings.HasSuffix(relative, "~")
}

// isDatabase passes over those that tests make.
func isDatabase(file string) bool {
	name := strings.ToLower(path.Base(file))
	return slices.Contains(databases, path.Ext(name)) && !slices.ContainsFunc(words("test tmp temp cache thumbs"), func(word string) bool { return strings.Contains(name, word) })
}

// isData judges an ignored file that is not build output.
func isData(relative string) bool {
	relative = strings.ToLower(relative)
	return slices.Contains(dataExtensions, path.Ext(relative)) || hasPart(path.Dir(relative), func(name string) bool { return slices.Contains(dataFolders, strings.TrimPrefix(name, ".")) })
}
