// A page in a file has all of its data from the start.

useData({...data, changes: data.changes.map(change => withFiles(change, data.drawings[change.drawing]))});
route();
