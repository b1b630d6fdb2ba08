export function afterLogin(request) {
  return redirect("/");
}
