"""Real site software on loopback, for benchmarks: `with serve("dokuwiki") as url`.

Run `python -m tests.support.real_sites` once, where PyPI and npm can be reached, to fill the cache. After that,
`serve` needs no network and starts each site afresh. The sites link to the real web, so call `seal()` first.
"""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from tests.support.larbin import wait_for
from tests.support.web import free_port

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "larbin-real-sites"
DEBIAN_PACKAGES = (
    "dokuwiki mediawiki wordpress wordpress-theme-twentytwentyone mariadb-server-core mariadb-client-core "
    "php-cli php-gd php-intl php-mbstring php-mysql php-sqlite3 php-xml python3-doc npm"
)
USER, PASSWORD = "reader", "a-long-test-password"  # for DokuWiki, MediaWiki and WordPress
TOPICS = ("Harbours", "Lighthouses", "Tides", "Café", "Knots")
_PROSE = (
    "{} have been studied for centuries, and this page gathers what a visitor should know about them. " * 2
)
_CLONE_NEWNET = 0x40000000


def seal():
    """Move this process, and those it starts from now on, to a network that has only loopback. Needs root."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    _run("ip", "link", "set", "lo", "up")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


@contextlib.contextmanager
def serve(name, port=0):
    """Gives the URL of the site's root. `name` is one of SITES."""
    port = port or free_port()
    with contextlib.ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{name}-")))
        SITES[name](stack, state, port)
        wait_for(lambda: listens(("127.0.0.1", port)), f"{name} to start")
        yield f"http://127.0.0.1:{port}/"


def _dokuwiki(stack, state, port):
    """Only USER may read `private:notes`. To log in, post `do=login`, `u` and `p` to /doku.php."""
    root = state / "root"
    _run("cp", "-rL", "/usr/share/dokuwiki", root)
    shutil.copytree("/etc/dokuwiki", root / "conf")
    shutil.copytree("/var/lib/dokuwiki/data", root / "data")
    (root / "inc/preload.php").unlink()
    index = "".join(f"  * [[{topic}]]\n" for topic in TOPICS)
    files = {
        "conf/local.php": "<?php $conf['title'] = 'Coast'; $conf['useacl'] = 1; $conf['savedir'] = './data';"
        "$conf['indexdelay'] = 0;",  # or else a page says nofollow for its first five days
        "conf/acl.auth.php": "* @ALL 1\n* @user 8\nprivate:* @ALL 0\nprivate:* @user 8\n",
        "conf/users.auth.php": f"{USER}:{hashlib.md5(PASSWORD.encode()).hexdigest()}:Reader:r@example.org:user\n",
        "data/pages/start.txt": f"====== Coast ======\n{{{{0.png?200}}}}\n{index}  * [[wiki:syntax]]\n  * [[private:notes]]\n",
        "data/pages/private/notes.txt": "====== Notes ======\nOnly members can read this.\n",
    }
    for number, topic in enumerate(TOPICS):
        files[f"data/media/{number}.png"] = picture(number)
        files[f"data/pages/{topic.lower().replace('é', 'e')}.txt"] = (
            f"====== {topic} ======\n{_prose(topic)}\n\n{{{{{number}.png?300}}}}\n===== More =====\n{index}"
        )
    _write(root, files)
    _php(stack, root, port)


def _mediawiki(stack, state, port):
    """Its pages are under /wiki/, as on Wikipedia."""
    root, settings = Path("/usr/share/mediawiki"), state / "LocalSettings.php"
    env = {"MW_CONFIG_FILE": str(settings)}
    options = (
        f"--dbtype=sqlite --dbpath={state} --confpath={state} --server=http://127.0.0.1:{port} --scriptpath="
    )
    _run(
        "php",
        root / "maintenance/install.php",
        *options.split(),
        f"--pass={PASSWORD}",
        "Coast",
        USER,
        env=env,
    )
    with settings.open("a") as file:
        file.write(
            f"$wgArticlePath = '/wiki/$1'; $wgEnableUploads = true; $wgUploadDirectory = '{state}/images';"
        )
        file.write(f"$wgCacheDirectory = '{state}/cache'; $wgUseImageMagick = false; $wgJobRunRate = 0;")
        file.write("$wgParserCacheType = CACHE_NONE;")  # or else links to pages made later stay red
    index = "".join(f"* [[{topic}]]\n" for topic in TOPICS)
    files = {
        "pages/Main Page": f"[[File:0.png|thumb|The coast]]\n{index}* [[Ports]]\n",
        "pages/Ports": "#REDIRECT [[Harbours]]",
        "router.php": f"""<?php $path = urldecode(parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH));
            if (str_starts_with($path, '/images/') && is_file("{state}$path")) {{
                header('Content-Type: image/png'); readfile("{state}$path");
            }} elseif (str_starts_with($path, '/wiki/')) {{
                $_SERVER['SCRIPT_NAME'] = '/index.php'; require '{root}/index.php';
            }} else return false;""",
    }
    for number, topic in enumerate(TOPICS):
        files[f"pictures/{number}.png"] = picture(number)
        files[f"pages/{topic}"] = f"[[File:{number}.png|thumb|{topic}]]\n{_prose(topic)}\n== More ==\n{index}"
    _write(state, files)
    _run("php", root / "maintenance/importImages.php", state / "pictures", env=env)
    _run("php", root / "maintenance/importTextFiles.php", "--overwrite", *state.glob("pages/*"), env=env)
    _php(stack, root, port, state / "router.php", env=env)


def _wordpress(stack, state, port):
    root, database = state / "root", state / "mariadb.sock"
    _run("cp", "-rL", "/usr/share/wordpress", root)
    (state / "data/wordpress").mkdir(parents=True)
    options = f"--datadir={state}/data --socket={database} --skip-networking --skip-grant-tables --user=root"
    start(stack, "mariadbd", "--no-defaults", *options.split(), "--innodb-log-file-size=8M")
    wait_for(lambda: listens(str(database)), "MariaDB to start")
    posts = "".join(f"post({number}, '{topic}', '{_prose(topic)}');" for number, topic in enumerate(TOPICS))
    files = {f"wp-content/uploads/{number}.png": picture(number) for number in range(len(TOPICS))}
    files["wp-config.php"] = f"""<?php $table_prefix = 'wp_';
        const DB_NAME = 'wordpress', DB_USER = 'root', DB_PASSWORD = '', DB_HOST = 'localhost:{database}';
        const DB_CHARSET = 'utf8mb4', WP_HOME = 'http://127.0.0.1:{port}', WP_SITEURL = WP_HOME;
        const WP_DEFAULT_THEME = 'twentytwentyone', DISABLE_WP_CRON = true, WP_HTTP_BLOCK_EXTERNAL = true;
        require_once ABSPATH . 'wp-settings.php';"""
    files["../install.php"] = f"""<?php const WP_INSTALLING = true;
        function wp_new_blog_notification() {{}}
        require '{root}/wp-load.php'; require ABSPATH . 'wp-admin/includes/upgrade.php';
        wp_install('Coast', '{USER}', 'r@example.org', true, '', '{PASSWORD}');
        update_option('permalink_structure', '/%year%/%postname%/'); update_option('rewrite_rules', '');
        update_option('show_avatars', 0);
        function post($number, $title, $text) {{
            $file = ABSPATH . "wp-content/uploads/$number.png";
            $image = wp_insert_attachment(['post_mime_type' => 'image/png', 'post_title' => "View $number"], $file);
            wp_update_attachment_metadata($image, wp_generate_attachment_metadata($image, $file));
            $post = ['post_title' => $title, 'post_content' => "<p>$text</p>", 'post_status' => 'publish'];
            set_post_thumbnail(wp_insert_post($post + ['post_author' => 1]), $image);
        }}
        {posts}"""
    _write(root, files)
    _run("php", state / "install.php")
    _php(stack, root, port)


def _sphinx(stack, state, port):
    """Python's manual, of some 530 pages."""
    _static(stack, "/usr/share/doc/python3/html", port)


def _mkdocs(stack, state, port):
    _static(stack, _built(_build_mkdocs) / "site", port)


def _vite(stack, state, port):
    """A Vue app whose routes, `#/tides` and `#/knots`, are chunks with their own styles and images."""
    _static(stack, _built(_build_vite) / "dist", port)


def _build_mkdocs(folder):
    index = "".join(f"- [{topic}](guide/{topic}.md#more)\n" for topic in TOPICS)
    files = {
        "mkdocs.yml": "site_name: Coast\ntheme: {name: material, font: false}\nmarkdown_extensions: [pymdownx.superfences]",
        "docs/index.md": f"# Coast\n\n![The coast](img/0.png)\n\n{index}",
    }
    for number, topic in enumerate(TOPICS):
        files[f"docs/img/{number}.png"] = picture(number)
        files[f"docs/guide/{topic}.md"] = (
            f"# {topic}\n\n{_prose(topic)}\n\n![{topic}](../img/{number}.png)\n\n## More\n\n```python\nprint({number})\n```\n"
        )
    _write(folder, files)
    _run(sys.executable, "-m", "venv", folder / "venv")
    _run(folder / "venv/bin/pip", "install", "mkdocs-material<10")
    _run(folder / "venv/bin/mkdocs", "build", cwd=folder)


def _build_vite(folder):
    files = {
        "package.json": '{"type": "module"}',
        "index.html": '<!doctype html><meta charset="utf-8"><title>Coast</title><link rel="icon" href="/icon.png">'
        '<div id="app"></div><script type="module" src="/main.js"></script>',
        "public/icon.png": picture(0),
        "main.css": "body { font-family: sans-serif; background: url(./0.png) right top / 200px no-repeat }",
        "0.png": picture(0),
        "prose.js": f"export const prose = topic => `{_prose('${topic}')}`",
        "main.js": """import {createApp, h} from 'vue'
            import {createRouter, createWebHashHistory, RouterLink, RouterView} from 'vue-router'
            import './main.css'
            const routes = [{path: '/', redirect: '/tides'},
              {path: '/tides', component: () => import('./Tides.js')}, {path: '/knots', component: () => import('./Knots.js')}]
            const links = () => ['tides', 'knots'].map(name => h('p', h(RouterLink, {to: `/${name}`}, () => name)))
            createApp({render: () => [h('h1', 'Coast'), ...links(), h(RouterView)]})
              .use(createRouter({history: createWebHashHistory(), routes})).mount('#app')""",
    }
    for number, topic in enumerate(("Tides", "Knots"), 1):
        files[f"{number}.png"] = picture(number)
        files[f"{topic}.css"] = (
            f".{topic} {{ border: {number * 4}px solid teal; padding: 1em; width: 600px }}"
        )
        files[f"{topic}.js"] = f"""import {{h}} from 'vue'
            import {{prose}} from './prose.js'
            import picture from './{number}.png'
            import './{topic}.css'
            export default {{render: () => h('div', {{class: '{topic}'}}, [h('p', prose('{topic}')), h('img', {{src: picture, width: 300}})])}}"""
    _write(folder, files)
    _run("npm", "install", "vite@8", "vue@3", "vue-router@5", cwd=folder)
    _run("npx", "vite", "build", "--assetsInlineLimit=0", cwd=folder)


def _built(build):
    folder = CACHE / build.__name__.removeprefix("_build_")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            build(folder)
            (folder / "done").touch()
    return folder


def _prose(topic):
    return _PROSE.format(topic, topic)


def picture(number, width=1200, height=600):
    """A PNG of stripes, in colours of its own."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (
        b"\0" + bytes([number * 60 % 256, y // 60 * 25, 200 - number * 40]) * width for y in range(height)
    )
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(b"".join(rows))) + chunk(b"IEND", b"")


def _write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def _php(stack, root, port, *router, env=None):
    env = {"PHP_CLI_SERVER_WORKERS": "4", **(env or {})}
    start(stack, "php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", root, *router, env=env)


def _static(stack, root, port):
    start(stack, sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root, port)


def _run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True)
    assert not done.returncode, (
        f"{done.stdout}{done.stderr}\nThe sites need these packages: {DEBIAN_PACKAGES}"
    )


def start(stack, *command, env=None):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(map(str, command), env=os.environ | (env or {}), process_group=0, **quiet)
    stack.callback(process.wait)
    stack.callback(os.killpg, process.pid, signal.SIGKILL)  # PHP has workers


def listens(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


SITES = {
    "dokuwiki": _dokuwiki,
    "mediawiki": _mediawiki,
    "wordpress": _wordpress,
    "mkdocs": _mkdocs,
    "sphinx": _sphinx,
    "vite": _vite,
}

if __name__ == "__main__":
    _built(_build_mkdocs)
    _built(_build_vite)
