package scan

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// registryNames are the popular names of one registry, and the real packages that lie one slip from them.
type registryNames struct{ popular, honest []string }

func names(popular, honest string) registryNames {
	return registryNames{strings.Fields(popular), strings.Fields(honest)}
}

// A name of fewer than five letters has too many honest neighbours to be listed.
var (
	npmNames = names(`express lodash react react-dom axios chalk commander debug dotenv moment request typescript webpack eslint prettier mongoose nodemon
		cross-env electron puppeteer playwright discord.js socket.io jsonwebtoken bcrypt body-parser underscore jquery rimraf yargs colors minimist semver inquirer
		node-fetch nodemailer sequelize tailwindcss postcss autoprefixer esbuild rollup vitest mocha sinon cheerio ethers bluebird chokidar fs-extra graphql helmet
		morgan multer winston classnames styled-components react-router react-router-dom redux prisma fastify svelte angular coffeescript`,
		"color colord semiver coffee-script eclint prism expresso")
	pythonNames = names(`requests urllib3 numpy pandas scipy matplotlib django flask fastapi setuptools boto3 botocore cryptography pyyaml pillow colorama selenium
		beautifulsoup4 tensorflow torch scikit-learn sqlalchemy pytest pydantic aiohttp httpx python-dateutil python-dotenv jinja2 certifi psycopg2 openai anthropic
		transformers uvicorn celery websockets pymongo pycryptodome`,
		"boto psycopg scapy pycryptodomex jinja torchx openapi fastai pyaml")
	crateNames = names("serde serde_json tokio reqwest anyhow thiserror regex hyper chrono tracing futures rayon rustls bytes itertools once_cell lazy_static rust_decimal",
		"hyperx")
)

func (j *job) packageName(of registryNames, name string, offset int64) {
	name = strings.ToLower(name)
	if utf8.RuneCountInString(name) != len(name) {
		j.signals.add(Homoglyph, offset)
	} else if !slices.Contains(of.popular, name) && !slices.Contains(of.honest, name) && slices.ContainsFunc(of.popular, func(popular string) bool { return oneSlip(name, popular) }) {
		j.signals.add(Dependency, offset)
	}
}

// oneSlip reports whether one letter is added, dropped or changed, or two are swapped. Another first
// letter, as in preact, or a number at the end is how honest relatives are named.
func oneSlip(a, b string) bool {
	if a == "" || a[0] != b[0] || strings.TrimRight(a, "0123456789") == b {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
