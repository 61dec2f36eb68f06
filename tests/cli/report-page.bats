#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The layout of the report's page, as Chromium computes it.

load ../lib

DATA=$ROOT/tests/data/report

@test "at 1,400 pixels a page with a long C++ name fits, and has source beside disassembly" {
	[[ $(uname -m) == x86_64 ]] || skip "the program is for x86-64"
	cd "$BATS_TEST_TMPDIR"
	name=_ZN7library6parserI$(printf '26Some_long_type_argument_%02d' {1..30})E5parseEv
	sed "s/\\bparse\\b/$name/g" "$DATA/program.s" >program.s
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401000,-z,noexecstack -o program program.s
	"$DATA/make_recording.py" program <"$DATA/samples" >perf.data
	pmuskid report --html page.html >/dev/null

	# The page forbids scripts, so the one that measures it goes into a copy without that policy.
	sed 's/http-equiv=Content-Security-Policy//' page.html - >measured.html <<-'HTML'
		<script>
		const selectAll = selector => [...document.querySelectorAll(selector)];
		const getBox = element => element.getBoundingClientRect();
		const root = document.documentElement;
		const [source, disassembly] = selectAll(".code > div").map(getBox);
		root.textContent = JSON.stringify({
			viewportWidth: innerWidth,
			overflow: root.scrollWidth - root.clientWidth,
			scrollingTables: selectAll("body > .wide").filter(e => e.scrollWidth > e.clientWidth).length,
			isSideBySide: source.top == disassembly.top && source.right <= disassembly.left,
			frameShares: selectAll(".flame a").slice(0, 3)
				.map(e => Math.round(100 * getBox(e).width / getBox(e.parentNode).width)),
			brokenLinks: selectAll("a[href]").filter(e => !document.getElementById(e.hash.slice(1))).length,
			hasShortName: selectAll(".name a").some(e => e.textContent == "library::parser<...>::parse"),
		});
		</script>
	HTML
	options=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync "--user-data-dir=$PWD/profile" '--window-size=1400,900')
	((EUID)) || options+=(--no-sandbox)
	output=$(chromium "${options[@]}" --dump-dom "file://$PWD/measured.html" 2>/dev/null 3>&- | grep -o '{"view.*}')
	assert_json '. == {viewportWidth: 1400, overflow: 0, scrollingTables: 0, isSideBySide: true,
		frameShares: [35, 35, 35], brokenLinks: 0, hasShortName: true}'
}
