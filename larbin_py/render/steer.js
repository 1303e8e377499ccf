// Gives the document another URL. With `tell`, the app hears of it as it would of the Back button.
({ url, tell }) => {
  const oldURL = location.href, oldHash = location.hash;
  history.replaceState(null, "", url);
  if (!tell) return true;
  dispatchEvent(new Event("larbin-begin"));
  dispatchEvent(new PopStateEvent("popstate"));
  if (location.hash !== oldHash) dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: url }));
  return true;
}
