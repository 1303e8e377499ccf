"""Sites that scripts build, made with real frameworks from npm: `with serve("react") as web`.

Run `python -m tests.support.scripted_sites` once, where npm can be reached, to fill the cache. A browser looks
up outside hosts by itself, so call `real_sites.seal()` before you start one.
"""

import contextlib
import json
import mimetypes
import random
import shutil
from urllib.parse import unquote, urlsplit

from tests.support.real_sites import _built, _run, _write, picture
from tests.support.web import Web, reply

ARTICLES = 40
FRAMEWORKS = ("react", "react-hash", "vue", "vue-hash", "docsify", "docsify-hash")
OTHERS = ("lit", "svelte", "angularjs", "swagger-ui", "redoc")
_PACKAGES = (
    "vite@8 react@19 react-dom@19 react-router@8 vue@3 vue-router@5 @vitejs/plugin-vue@6 docsify@5 lit@3 svelte@5 "
    "@sveltejs/vite-plugin-svelte@7 angular@1 angular-route@1 swagger-ui-dist@5 redoc@2 @fontsource/lato@5"
)
_WORDS = ["harbour", "tide", "beacon", "knot", "anchor", "sail", "keel", "chart", "buoy", "shoal", "reef"]
_HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Coast</title>'

_REACT = {
    "main.jsx": """import React, {lazy, Suspense} from 'react'
        import {createRoot} from 'react-dom/client'
        import {BrowserRouter, HashRouter, Link, Route, Routes} from 'react-router'
        import '@fontsource/lato/latin-400.css'
        const Home = lazy(() => import('./Home.jsx')), Article = lazy(() => import('./Article.jsx'))
        const Router = import.meta.env.MODE == 'hash' ? HashRouter : BrowserRouter
        createRoot(document.getElementById('root')).render(<Router>
          <nav style={{fontFamily: 'Lato'}}><Link to="/">Coast</Link></nav>
          <Suspense fallback={<p>Loading</p>}><Routes>
            <Route path="/" element={<Home/>}/><Route path="/articles/:id" element={<Article/>}/>
          </Routes></Suspense></Router>)""",
    "data.js": """import {useEffect, useState} from 'react'
        export function useData(name) {
          const [data, setData] = useState()
          useEffect(() => { setData(); fetch(`/data/${name}.json`).then(reply => reply.json()).then(setData) }, [name])
          return data
        }""",
    "Home.jsx": """import React from 'react'; import {Link} from 'react-router'; import {useData} from './data.js'
        export default function Home() {
          const links = useData('index')
          return <ul>{links?.map(link => <li key={link.id}><Link to={`/articles/${link.id}`}>{link.title}</Link></li>)}</ul>
        }""",
    "Article.jsx": """import React from 'react'; import {Link, useParams} from 'react-router'; import {useData} from './data.js'
        export default function Article() {
          const article = useData(useParams().id)
          if (!article) return <p>Loading</p>
          return <article><h1>{article.title}</h1><img src={article.image} alt=""/>
            {article.paragraphs.map(text => <p key={text}>{text}</p>)}
            <ul>{article.related.map(link => <li key={link.id}><Link to={`/articles/${link.id}`}>{link.title}</Link></li>)}</ul></article>
        }""",
    "index.html": f'{_HEAD}<div id="root"></div><script type="module" src="/main.jsx"></script>',
}
_VUE = {
    "vite.config.mjs": "import vue from '@vitejs/plugin-vue'; export default {plugins: [vue()]}",
    "main.js": """import {createApp} from 'vue'
        import {createRouter, createWebHashHistory, createWebHistory} from 'vue-router'
        import '@fontsource/lato/latin-400.css'
        import App from './App.vue'
        const history = import.meta.env.MODE == 'hash' ? createWebHashHistory() : createWebHistory()
        const routes = [{path: '/', component: () => import('./Home.vue')},
          {path: '/articles/:id', component: () => import('./Article.vue'), props: true}]
        createApp(App).use(createRouter({history, routes})).mount('#app')""",
    "App.vue": """<template><nav><RouterLink to="/">Coast</RouterLink></nav><RouterView :key="$route.path"/></template>
        <style>body { font-family: Lato }</style>""",
    "Home.vue": """<script setup>import {ref} from 'vue'
        const links = ref([]); fetch('/data/index.json').then(reply => reply.json()).then(data => links.value = data)</script>
        <template><ul><li v-for="link in links"><RouterLink :to="`/articles/${link.id}`">{{link.title}}</RouterLink></li></ul></template>""",
    "Article.vue": """<script setup>import {ref} from 'vue'
        const {id} = defineProps(['id']), article = ref()
        fetch(`/data/${id}.json`).then(reply => reply.json()).then(data => article.value = data)</script>
        <template><article v-if="article"><h1>{{article.title}}</h1><img :src="article.image" alt="">
          <p v-for="text in article.paragraphs">{{text}}</p>
          <ul><li v-for="link in article.related"><RouterLink :to="`/articles/${link.id}`">{{link.title}}</RouterLink></li></ul>
        </article><p v-else>Loading</p></template><style scoped>article { max-width: 40em }</style>""",
    "index.html": f'{_HEAD}<div id="app"></div><script type="module" src="/main.js"></script>',
}
# These two have no router. A page shows the article that its path names, or else the first.
_OWN_ARTICLE = "fetch(`/data/${location.pathname.split('/')[2] ?? 0}.json`).then(reply => reply.json())"
_LIT = {
    "main.js": """import {LitElement, html} from 'lit'; import {until} from 'lit/directives/until.js'
        customElements.define('coast-card', class extends LitElement { render() { return html`<p><slot></slot></p>` } })
        customElements.define('coast-article', class extends LitElement { render() { return until(ARTICLE.then(article =>
          html`<h1>${article.title}</h1>${article.paragraphs.map(text => html`<coast-card>${text}</coast-card>`)}
          <ul>${article.related.map(link => html`<li><a href="/articles/${link.id}">${link.title}</a></li>`)}</ul>`)) } })
        """.replace("ARTICLE", _OWN_ARTICLE),
    "index.html": f'{_HEAD}<coast-article></coast-article><script type="module" src="/main.js"></script>',
}
_SVELTE = {
    "vite.config.mjs": "import {svelte} from '@sveltejs/vite-plugin-svelte'; export default {plugins: [svelte()]}",
    "main.js": "import {mount} from 'svelte'; import App from './App.svelte'; mount(App, {target: document.querySelector('main')})",
    "App.svelte": """{#await ARTICLE then article}<h1>{article.title}</h1>{#each article.paragraphs as text}<p>{text}</p>{/each}
        <ul>{#each article.related as link}<li><a href="/articles/{link.id}">{link.title}</a></li>{/each}</ul>{/await}
        """.replace("ARTICLE", _OWN_ARTICLE),
    "index.html": f'{_HEAD}<header><a href="/">Coast</a></header><main></main><footer>{" ".join(_WORDS * 8)}</footer>'
    '<script type="module" src="/main.js"></script>',
}
ANGULARJS = """<body ng-app="coast"><div ng-view></div><script src="/angular.min.js"></script><script src="/angular-route.min.js"></script>
    <script>angular.module('coast', ['ngRoute']).config($routeProvider => $routeProvider.when('/articles/:id', {
      template: `<h1>{{article.title}}</h1><p ng-repeat="text in article.paragraphs">{{text}}</p>
        <ul><li ng-repeat="link in article.related"><a ng-href="#!/articles/{{link.id}}">{{link.title}}</a></ul>`,
      controller: function ($scope, $http, $routeParams) { $http.get(`/data/${$routeParams.id}.json`).then(reply => $scope.article = reply.data) }
    }).otherwise('/articles/0'))</script>"""


@contextlib.contextmanager
def serve(name, *, latency=0.0, **options):
    """Gives the running Web. `name` is "plain", or of FRAMEWORKS or OTHERS. `latency` is in seconds."""
    root = folder(name)

    def answer(request):
        path = unquote(urlsplit(request.target).path)
        file = root / (path[1:] if "." in path else "index.html")
        if not file.is_file():
            return [latency, reply("no such file", 404)]
        lifetime = "no-cache" if file.suffix in (".html", ".json", ".md") else "max-age=31536000"
        media_type = mimetypes.guess_type(file)[0] or "text/plain"
        return [latency, reply(file.read_bytes(), content_type=media_type, Cache_Control=lifetime)]

    with contextlib.closing(Web(default=answer, **options)) as web:
        yield web


def folder(name):
    return _built(_build_scripted) / "sites" / name


def article(number):
    """Each links to five others, so that a crawl must render one page to find the next."""
    words = random.Random(number)
    paragraphs = [f"Part {part} of {number}: {' '.join(words.choices(_WORDS, k=60))}." for part in range(8)]
    related = [_link((number * 5 + step) % ARTICLES) for step in range(1, 6)]
    return _link(number) | {
        "image": f"/images/{number % 5}.png",
        "paragraphs": paragraphs,
        "related": related,
    }


def _link(number):
    return {"id": number, "title": f"The {_WORDS[number % len(_WORDS)]} no. {number}"}


def _build_scripted(cache):
    _write(cache, {"package.json": '{"type": "module"}'})
    _run("npm", "install", "--ignore-scripts", *_PACKAGES.split(), cwd=cache)
    articles, index = [article(number) for number in range(ARTICLES)], [_link(number) for number in range(8)]
    for name in (*FRAMEWORKS, *OTHERS, "plain"):
        site, (framework, _, mode) = cache / "sites" / name, name.partition("-")
        shutil.rmtree(site, ignore_errors=True)
        _write(site, {f"images/{number}.png": picture(number) for number in range(5)})
        _write(site, {f"data/{one['id']}.json": json.dumps(one) for one in articles})
        _write(site, {"data/index.json": json.dumps(index)})
        if sources := {"react": _REACT, "vue": _VUE, "lit": _LIT, "svelte": _SVELTE}.get(framework):
            _write(cache / name, sources)
            _run("npx", "vite", "build", f"--mode={mode or 'path'}", f"--outDir={site}", cwd=cache / name)
            continue
        if framework == "docsify":
            files, parts = (
                _docsify(articles, index, mode),
                "docsify/dist/docsify.min.js docsify/dist/themes/core.css",
            )
        elif framework == "plain":
            files, parts = _plain(articles, index), ""
        elif framework == "angularjs":
            files, parts = (
                {"index.html": _HEAD + ANGULARJS},
                "angular/angular.min.js angular-route/angular-route.min.js",
            )
        elif framework == "redoc":
            body = '<redoc spec-url="/api.json"></redoc><script src="/redoc.standalone.js"></script>'
            files, parts = (
                {"index.html": _HEAD + body, "api.json": _api(articles)},
                "redoc/bundles/redoc.standalone.js",
            )
        else:
            shutil.copytree(cache / "node_modules/swagger-ui-dist", site, dirs_exist_ok=True)
            start = "onload = () => SwaggerUIBundle({url: '/api.json', dom_id: '#swagger-ui'})"
            files, parts = {"swagger-initializer.js": start, "api.json": _api(articles)}, ""
        _write(site, files)
        for part in parts.split():
            shutil.copy(cache / "node_modules" / part, site)


def _docsify(articles, index, mode):
    def listed(links):
        return "".join(f"- [{link['title']}](/articles/{link['id']})\n" for link in links)

    options = {
        "routerMode": mode or "history",
        "loadSidebar": True,
        "alias": {"/.*/_sidebar.md": "/_sidebar.md"},
    }
    files = {
        "index.html": f'{_HEAD}<link rel="stylesheet" href="/core.css"><div id="app"></div>'
        f'<script>$docsify = {json.dumps(options)}</script><script src="/docsify.min.js"></script>',
        "README.md": f"# Coast\n\n{listed(index)}",
        "_sidebar.md": f"- [Coast](/)\n{listed(index[:3])}",
    }
    for one in articles:
        blocks = [
            f"# {one['title']}",
            f"![](..{one['image']})",
            *one["paragraphs"],
            "## See also",
            listed(one["related"]),
        ]
        files[f"articles/{one['id']}.md"] = "\n\n".join(blocks)
    return files


def _plain(articles, index):
    """The same pages as a server would make them, with one small script."""

    def page(body, links):
        items = "".join(f'<li><a href="/articles/{link["id"]}.html">{link["title"]}</a>' for link in links)
        head = f'{_HEAD}<link rel="stylesheet" href="/site.css"><script defer src="/count.js"></script>'
        return f'{head}<nav><a href="/">Coast</a></nav>{body}<ul>{items}</ul>'

    files = {
        "index.html": page(f"<p>{articles[0]['paragraphs'][0]}", index),
        "count.js": "localStorage.seen = 1",
        "site.css": "body { max-width: 40em; font-family: sans-serif }",
    }
    for one in articles:
        body = f'<h1>{one["title"]}</h1><img src="{one["image"]}" alt=""><p>{"<p>".join(one["paragraphs"])}'
        files[f"articles/{one['id']}.html"] = page(body, one["related"])
    return files


def _api(articles):
    def operation(one):
        return {
            "summary": one["title"],
            "description": one["paragraphs"][0],
            "responses": {"200": {"description": "Found"}},
        }

    paths = {f"/articles/{one['id']}": {"get": operation(one)} for one in articles[:10]}
    return json.dumps({"openapi": "3.0.0", "info": {"title": "Coast", "version": "1"}, "paths": paths})


if __name__ == "__main__":
    _built(_build_scripted)
