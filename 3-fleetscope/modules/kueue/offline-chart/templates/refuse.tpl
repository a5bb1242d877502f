{{- fail "offline = true is for plans only. Applying it would remove Kueue and every queue." }}
