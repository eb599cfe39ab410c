# Draws the output of `crowd` as SVG. Each file is one contender, and is named for it.

function x(second) { return 56 + second * 9.6 }

function label(at_x, at_y, anchor, text) {
    printf "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", at_x, at_y, anchor, text
}

function line(points, colour, style) {
    printf "<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" %s/>\n", points, colour, style
}

function panel(base, title, top_label) {
    printf "<text x=\"56\" y=\"%d\" font-weight=\"bold\">%s</text>\n", base - 158, title
    label(50, base + 4, "end", 0)
    label(50, base - 136, "end", top_label)
    line(x(0) "," base " " x(end) "," base, "#888", "")
    for (i = 1; i <= phase_count; i++) {
        line(x(phase_end[i]) "," base " " x(phase_end[i]) "," base - 150, "#ddd", "")
        label(x((phase_end[i - 1] + phase_end[i]) / 2), base + 16, "middle", phase_name[i])
    }
}

FNR == 1 {
    name[++contenders] = FILENAME
    sub(/.*\//, "", name[contenders])
    gsub(/_/, " ", name[contenders])
}
$1 == "second" {
    served[contenders] = served[contenders] sprintf(" %.1f,%.1f", x($2 + 0.5), 210 - $4 * 0.35)
    critical[contenders] = critical[contenders] sprintf(" %.1f,%.1f", x($2 + 0.5), 420 - ($5 ? 140 * $6 / $5 : 140))
    if (contenders == 1) capacity = capacity " " x($2) "," 210 - $3 * 0.35 " " x($2 + 1) "," 210 - $3 * 0.35
}
$1 == "phase" && contenders == 1 {
    phase_name[++phase_count] = $2
    sub(/_/, " ", phase_name[phase_count])
    sub(/x$/, "×", phase_name[phase_count])
    end = phase_end[phase_count] = $3
}

END {
    split("#d55e00 #e69f00 #0072b2", colour)
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d 446\" font-family=\"sans-serif\" font-size=\"12\">\n", x(end) + 16
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    panel(210, "Answers a second that reached a waiting client (dashed: the upstream's capacity)", 400)
    panel(420, "Critical requests served", "100%")
    line(capacity, "#444", "stroke-dasharray=\"4 3\"")
    for (i = 1; i <= contenders; i++) {
        line(served[i], colour[i], "stroke-width=\"2\"")
        line(critical[i], colour[i], "stroke-width=\"2\"")
        line(150 * i - 94 ",16 " 150 * i - 74 ",16", colour[i], "stroke-width=\"3\"")
        label(150 * i - 68, 20, "start", name[i])
    }
    print "</svg>"
}
