// Highlights %%kernel cells as C++. It imports nothing, so it needs no bundler.
(() => {
  const CPP = "text/x-c++src";
  const watched = new WeakSet();

  function watchCell(cell, notebook) {
    if (cell.type !== "code" || watched.has(cell)) return;
    watched.add(cell);
    const update = () => {
      const isKernel = /^\s*%%kernel\b/.test(cell.sharedModel.getSource());
      cell.mimeType = isKernel ? CPP : notebook.codeMimetype;
    };
    cell.contentChanged.connect(update);
    cell.mimeTypeChanged.connect(update); // the notebook resets it whenever a kernel connects
    update();
  }

  function watchPanel(panel) {
    const notebook = panel?.content;
    if (!notebook?.model?.cells || watched.has(notebook)) return;
    watched.add(notebook);
    const watchAll = () => [...notebook.model.cells].forEach((cell) => watchCell(cell, notebook));
    notebook.model.cells.changed.connect(watchAll);
    watchAll();
  }

  const plugin = {
    id: "kernel-ladder:highlight",
    autoStart: true,
    activate({ shell }) {
      shell.currentChanged?.connect(() => watchPanel(shell.currentWidget));
    },
  };

  // The shape in which JupyterLab expects a prebuilt extension.
  (window._JUPYTERLAB ??= {})["kernel-ladder"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
