request=$(cat)
printf '%s\n' "$request" >> "$1/requests"
case $request in
  *'"prompt":"hold'*) until [ -e "$1/release" ]; do sleep 0.1; done ;;
  *'"prompt":"fail'*) exit 1 ;;
esac
echo 'the whole answer'
