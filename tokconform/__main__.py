from tokconform.cli import main

raise SystemExit(main())
