# shellcheck shell=bash
# Which folders under src/ may include which. Every folder may include itself and base.

below_runtime="limit io http resp auth policy pipeline observe store upstream"
declare -A may_include=(
    [base]=""
    [limit]=""
    [io]=""
    [http]="io"
    [resp]="io"
    [auth]=""
    [policy]="limit auth"
    [pipeline]="policy auth limit"
    [observe]=""
    [store]="limit io resp"
    [upstream]="io http"
    [runtime]="$below_runtime"
    [gateway]="$below_runtime runtime"
    [service]="$below_runtime runtime"
    [admin]="$below_runtime runtime"
    [replay]="pipeline policy limit observe"
    [cli]="$below_runtime runtime gateway service admin replay"
)

# check_includes FILE...: names each line in those files under src/ that breaks the rule.
check_includes() {
    local file line text folder used status=0
    while IFS=: read -r file line text; do
        [[ $file =~ ^src/([^/]+)/ ]] || continue
        folder=${BASH_REMATCH[1]}
        [[ $text =~ [\"\<]([^/]+)/ ]] || continue
        used=${BASH_REMATCH[1]}
        [[ $used == .. || -d src/$used ]] || continue
        if [[ ! -v may_include[$folder] ]]; then
            say "$file:$line: src/$folder has no rule in scripts/lib/includes.sh"
            status=1
        elif [[ " base $folder ${may_include[$folder]} " != *" $used "* ]]; then
            say "$file:$line: $folder may not include $used, only: base ${may_include[$folder]}"
            status=1
        fi
    done < <(grep --with-filename --line-number -E '^\s*#\s*include' "$@")
    return "$status"
}
