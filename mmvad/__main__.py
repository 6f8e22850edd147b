from mmvad.cli import main

raise SystemExit(main())
